package run

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
)

func TestMergerAddsOnlyPrefixesAndSeparators(t *testing.T) {
	var out bytes.Buffer
	m := &merger{out: &out}
	a, b := m.lines("[0] "), m.lines("")
	fmt.Fprint(a, "one\ntw")
	fmt.Fprint(b, "\xff\x00\r\nlast")
	fmt.Fprint(a, "o\n\nend")
	a.Close()
	b.Close()
	if want := "[0] one\n\xff\x00\r\n[0] two\n[0] \n[0] end\nlast"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestLongLinesStayWholeInBoundedMemory(t *testing.T) {
	var out bytes.Buffer
	m := &merger{out: &out}
	var want []string
	var tasks sync.WaitGroup
	for _, letter := range []string{"a", "b", "c"} {
		line := strings.Repeat(letter, 3*maxLineBytes+1) + "\n"
		want = append(want, line, line)
		tasks.Go(func() {
			l := m.lines("")
			defer l.Close()
			for chunk := range slices.Chunk([]byte(line+line), 50_000) {
				if _, err := l.Write(chunk); err != nil || len(l.partial) > maxLineBytes {
					t.Errorf("%d bytes are held back (%v)", len(l.partial), err)
				}
			}
		})
	}
	tasks.Wait()
	if !slices.Equal(slices.Sorted(strings.Lines(out.String())), want) {
		t.Error("the lines were mixed")
	}
}

func TestQuietTaskLosesTheFloor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		m := &merger{out: &out}
		long := strings.Repeat("a", maxLineBytes+1)
		a := m.lines("")
		fmt.Fprint(a, long)
		fmt.Fprint(m.lines(""), "b\n")
		fmt.Fprint(a, "a\n")
		if got := strings.TrimPrefix(out.String(), long); got != "\nb\na\n" {
			t.Errorf("after the long line comes %.20q", got)
		}
	})
}
