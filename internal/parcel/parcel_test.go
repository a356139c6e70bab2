package parcel

import (
	"errors"
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestURLs(t *testing.T) {
	for _, ref := range []Ref{{Digest{1}, "a b#?%\xff.zip", false}, {Digest{2}, "lib", true}} {
		parsed, err := url.Parse(new(ref.URL()).String())
		if got, again := Parse(*parsed); got != ref || err != nil || again != nil {
			t.Errorf("%+v came back as %+v: %v, %v", ref, got, err, again)
		}
	}
	for _, path := range []string{"", "/ab/file/a", "/" + strings.Repeat("a", 64) + "/other/a"} {
		if _, err := Parse(url.URL{Path: path}); err == nil {
			t.Errorf("%q was taken", path)
		}
	}
}

func TestWhatCannotBePacked(t *testing.T) {
	large, pipe, loop := t.TempDir(), t.TempDir(), t.TempDir()
	// A hole of a terabyte shows that the refusal does not wait for the whole.
	if err := errors.Join(os.WriteFile(large+"/a", nil, 0o600), os.Truncate(large+"/a", 1<<40), syscall.Mkfifo(pipe+"/a", 0o600), os.Symlink(".", loop+"/a")); err != nil {
		t.Fatal(err)
	}
	for source, want := range map[string]string{
		large: "too large", large + "/a": "too large", pipe: "neither a file", pipe + "/a": "neither a file", loop: "folder that holds it",
	} {
		if _, err := Pack(source, 1<<20); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}
