package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// normalizeArguments parses arguments as GNU sort does, and returns an equivalent that
// pflag cannot misread: each flag and each value by itself, then "--" and the files.
func normalizeArguments(flags *pflag.FlagSet, arguments []string) []string {
	_, isStrict := os.LookupEnv("POSIXLY_CORRECT")
	// POSIX.1-2001 alone forbids the obsolete syntax.
	version, _ := strconv.Atoi(os.Getenv("_POSIX2_VERSION"))
	allowsObsolete := version < 200112 || version >= 200809
	options := []string{}
	var files []string
	for len(arguments) > 0 {
		argument := arguments[0]
		arguments = arguments[1:]
		needsValue := false
		switch {
		case isStrict && len(files) > 0 && (!allowsObsolete || !strings.HasPrefix(argument, "-o")):
			files = append(files, argument)
		case argument == "--":
			files = append(files, arguments...)
			arguments = nil
		case strings.HasPrefix(argument, "--"):
			options = append(options, argument)
			needsValue = takesValue(flags.Lookup(argument[2:]))
		case strings.HasPrefix(argument, "-y"): // ignored, with any number, for Solaris
			if argument == "-y" && len(arguments) > 0 && strings.Trim(arguments[0], "0123456789") == "" {
				arguments = arguments[1:]
			}
		case len(argument) > 1 && argument[0] == '-':
			options, needsValue = appendShorthands(options, flags, argument[1:])
		default:
			key, hasEnd := convertObsoleteKey(argument, arguments)
			if key == "" || !allowsObsolete && (!hasEnd || isStrict) {
				files = append(files, argument)
				continue
			}
			if options = append(options, "-k", key); hasEnd {
				arguments = arguments[1:]
			}
		}
		if needsValue && len(arguments) == 0 {
			return options // pflag reports the missing value
		}
		if needsValue {
			options = append(options, arguments[0])
			arguments = arguments[1:]
		}
	}
	return slices.Concat(options, []string{"--"}, files)
}

func takesValue(f *pflag.Flag) bool { return f != nil && f.NoOptDefVal == "" }

// appendShorthands appends a flag for each of letters, up to one that takes the rest as its value.
func appendShorthands(options []string, flags *pflag.FlagSet, letters string) (_ []string, needsValue bool) {
	for i := range len(letters) {
		letter := letters[i : i+1]
		f := flags.ShorthandLookup(letter)
		if f == nil {
			return append(options, "-"+letters), false // pflag reports it
		}
		options = append(options, "-"+letter)
		if !takesValue(f) {
			continue
		}
		if i+1 == len(letters) {
			return options, true
		}
		return append(options, letters[i+1:]), false
	}
	return options, false
}

// convertObsoleteKey returns the value of -k for +POS1, and for -POS2 if that is the
// next argument. Those count from 0, and exclude the end. It returns "" for a file.
func convertObsoleteKey(argument string, next []string) (key string, hasEnd bool) {
	if !strings.HasPrefix(argument, "+") {
		return "", false
	}
	field, char, ordering, isValid := parseObsoletePosition(argument[1:])
	if !isValid {
		return "", false
	}
	key = fmt.Sprintf("%d.%d%s", field+1, char+1, ordering)
	if len(next) == 0 || len(next[0]) < 2 || next[0][0] != '-' || next[0][1]-'0' > 9 {
		return key, false
	}
	if field, char, ordering, isValid = parseObsoletePosition(next[0][1:]); !isValid {
		return key + "," + next[0], true // which -k rejects
	}
	if char > 0 || field == 0 {
		field++
	}
	return fmt.Sprintf("%s,%d.%d%s", key, field, char, ordering), true
}

func parseObsoletePosition(text string) (field, char uint64, ordering string, isValid bool) {
	match := regexp.MustCompile(`^(\d+)(?:\.(\d+))?([bdfghiMnRrV]*)$`).FindStringSubmatch(text)
	if match == nil {
		return 0, 0, "", false
	}
	// A number that is missing is 0, and one that is too large saturates.
	field, _ = strconv.ParseUint(match[1], 10, 32)
	char, _ = strconv.ParseUint(match[2], 10, 32)
	return field, char, match[3], true
}
