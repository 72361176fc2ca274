package collation

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/terasort/terasort/internal/testenv"
)

// fragments include contractions, expansions, combining marks, ignorable characters and invalid UTF-8.
var fragments = strings.Split("a|A|b|c|C|h|H|s|z|d|l|y|n|g|o|e|E|i|I|aa|ch|sch|ccs|dzs|0|1|9|10| |-|_|/|.|'|\t|\r|"+
	"\x00|\x01|é|É|e\u0301|\u0301|\u0323|\u0308|ä|å|Ö|ß|æ|ñ|ı|İ|ħ|·|\u00AD|и|й|\u0306|Ж|α|ά|א|ا|ế|’|ﬁ|½|中|文|한|"+
	"か|ー|เ|ก|😀|\xff|\xc3|\xe2\x82|"+strings.Repeat("x", 79), "|")

func generateText(r *rand.Rand, alphabet []string) (text []byte) {
	for range r.IntN(6) {
		text = append(text, alphabet[r.IntN(len(alphabet))]...)
	}
	return text
}

// checkOrder compares the order of the keys of similar random texts with that of compare.
func checkOrder(t *testing.T, tag language.Tag, compare func(a, b []byte) int) {
	t.Helper()
	locale := newLocale(tag)
	r := rand.New(rand.NewPCG(1, 2))
	pairCount := 1000
	if testenv.IsThorough() {
		pairCount = 3000
	}
	for range pairCount {
		start := r.IntN(len(fragments))
		alphabet := fragments[start:min(len(fragments), start+2+r.IntN(1<<r.IntN(7)))]
		prefix := generateText(r, fragments)
		a := append(bytes.Clone(prefix), generateText(r, alphabet)...)
		b := append(bytes.Clone(prefix), generateText(r, alphabet)...)
		keyA := locale.AppendKey(nil, a)
		keyB := locale.AppendKey(nil, b)
		if actual, expected := bytes.Compare(keyA, keyB), compare(a, b); actual != expected {
			t.Fatalf("%v: %+q and %+q compare as %d, expected %d", tag, a, b, actual, expected)
		}
		if general := locale.acquireBuilder().appendLibraryKey(nil, a); !bytes.Equal(keyA, general) {
			t.Fatalf("%v: %+q has the key %x, but %x on the general path", tag, a, keyA, general)
		}
		if bytes.IndexByte(keyA, 0) >= 0 || len(keyA) < len(keyB) && bytes.HasPrefix(keyB, keyA) {
			t.Fatalf("%v: the key %x has a zero byte, or is a prefix of %x", tag, keyA, keyB)
		}
	}
}

func TestKeysHaveTheOrderOfTheLibrary(t *testing.T) {
	t.Parallel()
	for _, tag := range collate.Supported() {
		checkOrder(t, tag, collate.New(tag).Compare)
	}
}

// The library's Compare skips the primary level if punctuation is shifted, so its keys are the oracle.
func TestOptionsOfATagApply(t *testing.T) {
	t.Parallel()
	for options := range strings.FieldsSeq("ka-shifted ka-shifted-ks-level4 ka-posix-ks-level4 ka-blanked ks-level1 " +
		"ks-level2 ks-level4 kc-true-ks-level1 kn-true kb-true") {
		tag := language.MustParse("fr-u-" + options)
		collator := collate.New(tag)
		checkOrder(t, tag, func(a, b []byte) int {
			var buffer collate.Buffer
			return bytes.Compare(collator.Key(&buffer, a), collator.Key(&buffer, b))
		})
	}
}

func TestKeysOfASCIIAreShort(t *testing.T) {
	const text = "/usr/share/doc/README"
	locale := newLocale(language.English)
	key, isFromTable := locale.table.appendKey(nil, []byte(text), locale.acquireBuilder())
	if expected := len(text) + 2*len("README") + 3; !isFromTable || len(key) != expected {
		t.Errorf("got %d bytes, from the table: %t; expected %d", len(key), isFromTable, expected)
	}
}

func TestLoadAcceptsTagsAndPOSIXNames(t *testing.T) {
	for name, isUmlautLast := range map[string]bool{
		"sv": true, "sv_SE.UTF-8": true, "sv_FI.utf8@euro": true, "de_DE.UTF-8": false, "de-AT": false,
		"sr_RS@latin": false,
	} {
		locale, err := Load(name)
		if err != nil {
			t.Fatal(err)
		}
		order := bytes.Compare(locale.AppendKey(nil, []byte("ö")), locale.AppendKey(nil, []byte("z")))
		if order > 0 != isUmlautLast {
			t.Errorf("%s: ö and z compare as %d", name, order)
		}
	}
	for _, name := range []string{"", "C", "POSIX", "C.utf8"} {
		if locale, err := Load(name); locale != nil || err != nil {
			t.Errorf("%q: got %p, %v; expected byte order", name, locale, err)
		}
	}
	for _, name := range []string{"english", "xx", "de_DE.ISO-8859-1", "de_DE@unknown"} {
		if _, err := Load(name); err == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}

func TestOtherVersionIsRejected(t *testing.T) {
	var version Version
	if err := json.Unmarshal([]byte(`"`+CurrentVersion+`"`), &version); err != nil {
		t.Error(err)
	}
	if err := json.Unmarshal([]byte(`"Unicode 1"`), &version); err == nil {
		t.Error("another version was accepted")
	}
}
