package conf

import (
	"math"
	"strconv"
	"strings"
)

// Bytes reads a size above zero, such as 134217728 or 128m.
func (r *Reader) Bytes(key string, def int64) int64 {
	text, shift := strings.ToLower(r.String(key, strconv.FormatInt(def, 10))), 0
	if unit := strings.IndexByte("kmgtpe", text[len(text)-1]); unit >= 0 {
		text, shift = text[:len(text)-1], 10*(unit+1)
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n <= 0 || n > math.MaxInt64>>shift {
		r.Fail(key, "write a size in bytes, or with k, m or g after it, as in 128m")
		return def
	}
	return n << shift
}
