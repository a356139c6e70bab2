package notes_test

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/manager/notes"
	"github.com/bobbin-cluster/bobbin/internal/manager/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newTerm(t *testing.T) *store.Term {
	s := must(store.Open(t.TempDir(), slog.New(slog.DiscardHandler)))
	t.Cleanup(func() { s.Close() })
	return must(s.Lead(t.Context()))
}

func TestAWriteNamesTheRevisionThatItReplaces(t *testing.T) {
	term, key := newTerm(t), notes.Key{User: "ada", Name: "plan"}
	b := must(notes.Open(term))
	first := must(b.Write(key, notes.Note{Value: []byte("one")}))
	if again := must(b.Write(key, notes.Note{Value: []byte("one")})); again != first {
		t.Errorf("a repeated write gave revision %d, not %d", again, first)
	}
	if _, err := b.Write(key, notes.Note{Value: []byte("two")}); !errors.Is(err, notes.ErrConflict) {
		t.Errorf("a stale write: %v", err)
	}
	woken := make(chan notes.Note)
	go func() { b.Await(t.Context(), key, first); woken <- must(b.Read(key)) }()
	second := must(b.Write(key, notes.Note{Revision: first, Value: []byte("two")}))
	if note := <-woken; note.Revision != second || string(note.Value) != "two" {
		t.Errorf("the waiter read %+v", note)
	}

	b = must(notes.Open(term))
	if own, others := b.Names("ada"), b.Names("bob"); !slices.Equal(own, []string{"plan"}) || others != nil {
		t.Errorf("after a restart ada has %q and bob %q", own, others)
	}
	must(b.Write(key, notes.Note{Revision: second}))
	if note := must(b.Read(key)); note.Revision != 0 || b.Names("ada") != nil {
		t.Errorf("a removed note reads as %+v", note)
	}
}

func TestNotesAreBounded(t *testing.T) {
	term, large := newTerm(t), make([]byte, 1<<20)
	b := must(notes.Open(term))
	for i := range 16 {
		must(b.Write(notes.Key{User: "ada", Name: fmt.Sprint(i)}, notes.Note{Value: large}))
	}
	b = must(notes.Open(term))
	for _, c := range []struct {
		key   notes.Key
		value []byte
		want  string
	}{
		{notes.Key{User: "ada", Name: "more"}, []byte("x"), "fill the 16 MiB"},
		{notes.Key{User: "bob", Name: "large"}, append(large, 0), "keeps 1024 of each"},
		{notes.Key{User: "bob", Name: "a\x00b"}, []byte("x"), "no NUL"},
	} {
		if _, err := b.Write(c.key, notes.Note{Value: c.value}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.key, err, c.want)
		}
	}
	must(b.Write(notes.Key{User: "bob", Name: "large"}, notes.Note{Value: large}))
}
