package collation

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
)

func TestLocalesHaveTheirAlphabets(t *testing.T) {
	for name, words := range map[string]string{
		"nb_NO.UTF-8":        "a z æ ø å",
		"no":                 "a z æ ø å",
		"nn":                 "a z æ ø å",
		"nb-u-kn-true":       "a9 a10 z å",
		"da_DK.UTF-8":        "a z æ ø å",
		"fi_FI.UTF-8":        "a z å ä ö",
		"es_MX.UTF-8":        "nz ña o",
		"cs_CZ.UTF-8":        "cz ča h ch i",
		"fr_FR.UTF-8":        "cote coté côte côté",
		"fr_CA.UTF-8":        "cote côte coté côté",
		"de-AT-u-co-phonebk": "ad ä af",
	} {
		locale, err := Load(name)
		if err != nil {
			t.Fatal(err)
		}
		compare := func(a, b string) int {
			return bytes.Compare(locale.AppendKey(nil, []byte(a)), locale.AppendKey(nil, []byte(b)))
		}
		if actual := slices.SortedFunc(strings.FieldsSeq(words), compare); strings.Join(actual, " ") != words {
			t.Errorf("%s: got %q, expected %q", name, actual, words)
		}
	}
}

// The library looks a table up by the canonical tag.
func TestEveryTableIsReachable(t *testing.T) {
	for _, tag := range collate.Supported() {
		corrected := correctTag(tag)
		canonical, _ := language.All.Canonicalize(corrected)
		if err := validateOptions(tag); canonical != corrected || err != nil {
			t.Errorf("%v is looked up as %v: %v", tag, canonical, err)
		}
	}
}

func TestUnsupportedOptionsAreRejected(t *testing.T) {
	for name := range strings.FieldsSeq("en-u-kf-upper en-u-kn en-u-ka-other en-u-co-phonebk es-u-co-trad") {
		if _, err := Load(name); err == nil || !strings.Contains(err.Error(), "is not supported") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
