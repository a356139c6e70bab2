package text

import (
	"fmt"
	"strings"
)

// Bytes returns a size as people read it, such as 1.5 GiB.
func Bytes(n int64) string {
	size, unit := float64(n), "B"
	for _, prefix := range "KMGTPE" {
		if size >= 1024 {
			size, unit = size/1024, string(prefix)+"iB"
		}
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", size), ".0") + " " + unit
}
