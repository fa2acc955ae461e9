package tiff2pdf

import (
	"errors"
	"regexp"
	"strings"
	"sync"
	"time"
)

var (
	errNotDate   = errors.New("is not a whole date with a four-digit year")
	errAmbiguous = errors.New("could have its day or its month first")
)

// dateNoise matches what says nothing about which day is meant: a weekday, an
// ordinal's ending, a time of day and punctuation.
var dateNoise = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(\d)(?:st|nd|rd|th)\b|\bof\b|` +
		`[t ]\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m)? ?(?:z|utc|gmt|[+-]\d\d:?\d\d)?$|[-/.,年月日]`)
})

// isoDate turns a date as people spell it into ISO 8601. It never guesses.
func isoDate(text string) (string, error) {
	if len(text) == len("1901/02") && text[4] == '/' {
		return "", errNotDate // perhaps two years
	}
	words := strings.Fields(dateNoise().ReplaceAllString(strings.ToLower(text), "$1 "))
	for i, word := range words {
		if word == "sept" {
			words[i] = "sep"
		}
	}
	text = strings.Join(words, " ")
	var found string
	for iso, layouts := range map[string][]string{
		time.DateOnly: {"2006 1 2", "20060102", "2 1 2006", "1 2 2006", "2006 Jan 2", "2006 January 2",
			"2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006"},
		"2006-01": {"2006 01", "1 2006", "Jan 2006", "January 2006"},
		"2006":    {"2006"},
	} {
		for _, layout := range layouts {
			t, err := time.Parse(layout, text)
			if err != nil {
				continue
			}
			if found != "" && found != t.Format(iso) {
				return "", errAmbiguous
			}
			found = t.Format(iso)
		}
	}
	if found == "" {
		return "", errNotDate
	}
	return found, nil
}
