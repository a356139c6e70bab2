package conf

import (
	"iter"
	"strings"
	"unicode"
)

// Nearest returns the candidate that word is most likely a misspelling of, or
// "" if none is close. Case and separators count for nothing.
func Nearest(word string, candidates iter.Seq[string]) string {
	const maxEdits = 3
	letters := fold(word)
	best, fewest := "", min(1+len(letters)/6, maxEdits)+1
	for candidate := range candidates {
		other := fold(candidate)
		if max(len(other)-len(letters), len(letters)-len(other)) > fewest {
			continue
		}
		if n := edits(letters, other); n < fewest || n == fewest && candidate < best {
			best, fewest = candidate, n
		}
	}
	return best
}

var abbreviations = strings.NewReplacer("maximum", "max", "minimum", "min")

func fold(word string) string {
	return abbreviations.Replace(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, word))
}

// edits returns the Levenshtein distance.
func edits(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
