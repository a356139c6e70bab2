package queueconf

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// parseQuantity reads a number with an optional unit, such as 4096 or 4Gi, in t's own unit.
func parseQuantity(text string, t resource.Type) (int64, error) {
	number := strings.TrimRightFunc(text, unicode.IsLetter)
	unit := text[len(number):]
	// Hadoop drops a fraction, and its own converter writes them.
	whole, fraction, _ := strings.Cut(conf.Trim(number), ".")
	n, err := conf.ParseInt(whole)
	if err != nil || strings.Trim(fraction, "0123456789") != "" || unit != "" && strings.Trim(fraction, "0") != "" {
		return 0, fmt.Errorf("%.40q is not an amount of %s: write a whole number, such as 4096 or 4Gi", text, t.Name)
	}
	if unit == "" {
		return n, nil
	}
	return resource.Convert(n, unit, t.Unit)
}
