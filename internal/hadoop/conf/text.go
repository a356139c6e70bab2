package conf

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	utf16 "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// maxFileBytes bounds a file together with all that it includes.
const maxFileBytes = 16 << 20

// ReadText returns a file's text as UTF-8 with plain newlines, however it was saved.
func ReadText(path string) (string, error) { return ReadTextUpTo(path, maxFileBytes) }

// ReadTextUpTo is [ReadText] for a file that may be larger than a configuration.
func ReadTextUpTo(path string, maxBytes int) (string, error) {
	// To open a pipe would block.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(maxBytes)+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxBytes {
		return "", fmt.Errorf("%s is over the limit of %d MiB", path, maxBytes>>20)
	}
	if data, err = encodingOf(data).NewDecoder().Bytes(data); err != nil {
		return "", fmt.Errorf("%s: %w: save it as UTF-8", path, err)
	}
	text := strings.TrimRight(strings.TrimLeft(string(data), "\ufeff"), "\x00\x1a")
	return strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text), nil
}

// encodingOf believes the bytes before the declaration, since editors change a
// file's encoding and leave its declaration as it was.
func encodingOf(data []byte) encoding.Encoding {
	var head [4]byte
	switch n := copy(head[:], data); {
	case n < len(head):
	case head[0] == 0 && head[1] == 0:
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case head[2] == 0 && head[3] == 0:
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case head[0] == 0 || bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		return utf16.UTF16(utf16.BigEndian, utf16.IgnoreBOM)
	case head[1] == 0 || bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		return utf16.UTF16(utf16.LittleEndian, utf16.IgnoreBOM)
	}
	if utf8.Valid(data) {
		return encoding.Nop
	}
	if bytes.HasPrefix(data, []byte("\ufeff")) {
		return utf16.UTF8
	}
	if m := regexp.MustCompile(`^\s*<\?xml[^>]*encoding\s*=\s*["']([\w.:-]+)`).FindSubmatch(data); m != nil {
		declared, err := htmlindex.Get(string(m[1]))
		if err == nil && !strings.HasPrefix(strings.ToLower(string(m[1])), "utf") {
			return declared
		}
	}
	return charmap.Windows1252
}

// Trim removes the spaces around text, and the invisible characters that come
// with text pasted from a web page.
func Trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
}
