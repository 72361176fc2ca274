package collation

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
)

// IsByteOrder reports whether name is that of the C locale, with or without UTF-8.
func IsByteOrder(name string) bool {
	base, _, hasCodeset := strings.Cut(name, ".")
	return (base == "C" || base == "POSIX") && (!hasCodeset || IsUTF8(name))
}

// IsUTF8 reports whether a POSIX name, language_TERRITORY.codeset@modifier, has the codeset UTF-8.
func IsUTF8(name string) bool {
	name, _, _ = strings.Cut(name, "@")
	_, codeset, _ := strings.Cut(name, ".")
	return strings.EqualFold(codeset, "UTF-8") || strings.EqualFold(codeset, "UTF8")
}

func parseName(name string) (language.Tag, error) {
	name, modifier, _ := strings.Cut(name, "@")
	base, codeset, hasCodeset := strings.Cut(name, ".")
	if hasCodeset && !IsUTF8(name) {
		return language.Und, fmt.Errorf("the codeset is %q, but only UTF-8 is collated", codeset)
	}
	tag, err := language.Parse(base)
	switch {
	case err != nil, modifier == "", modifier == "euro":
		return tag, err
	case modifier == "latin":
		return language.Compose(tag, language.MustParseScript("Latn"))
	case modifier == "cyrillic":
		return language.Compose(tag, language.MustParseScript("Cyrl"))
	}
	return tag, fmt.Errorf("the modifier @%s is unknown", modifier)
}

// supportedOptions are the keys and types of the extension -u- that the library implements for any language.
var supportedOptions = strings.Fields("co-standard ka-noignore ka-shifted ka-blanked ka-posix kb-true kb-false " +
	"kc-true kc-false kn-true kn-false ks-level1 ks-level2 ks-level3 ks-level4 ks-identic")

// validateOptions rejects the options of tag that the library would ignore.
func validateOptions(tag language.Tag) error {
	extension, hasOptions := tag.Extension('u')
	if !hasOptions {
		return nil
	}
	base, _ := tag.Base()
	for pair := range slices.Chunk(extension.Tokens()[1:], 2) {
		selectsTable := func(other language.Tag) bool {
			otherBase, _ := other.Base()
			return len(pair) == 2 && otherBase == base && other.TypeForKey(pair[0]) == pair[1]
		}
		option := strings.Join(pair, "-")
		if !slices.Contains(supportedOptions, option) && !slices.ContainsFunc(collate.Supported(), selectsTable) {
			return fmt.Errorf("the option %s is not supported", option)
		}
	}
	return nil
}

// correctTag returns a tag for which the library has the order that CLDR defines for tag.
func correctTag(tag language.Tag) language.Tag {
	// The arguments of Compose and SetTypeForKey are valid.
	switch base, _, region := tag.Raw(); {
	case base.String() == "nb", base.String() == "no":
		// The library canonicalizes nb to no, for which it has no table. Nynorsk has the same alphabet.
		tag, _ = language.Compose(tag, language.MustParseBase("nn"))
	case base.String() == "fr" && region.String() == "CA" && tag.TypeForKey("kb") == "":
		// The library's tables lack the settings of a locale.
		tag, _ = tag.SetTypeForKey("kb", "true")
	}
	return tag
}
