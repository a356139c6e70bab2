package launch

import (
	"os"
	"strings"
)

// CutName reads LOCATION or LOCATION#NAME, as users name a file to ship. A path
// that exists is taken whole.
func CutName(entry string) (location, name string) {
	if i := strings.LastIndexByte(entry, '#'); i > 0 {
		if _, err := os.Lstat(entry); err != nil {
			return entry[:i], entry[i+1:]
		}
	}
	return entry, ""
}

// IsURL reports whether a location names its file system, rather than being a path of this machine.
func IsURL(location string) bool {
	scheme, _, found := strings.Cut(location, ":/")
	return found && scheme != "" && !strings.Contains(scheme, "/")
}
