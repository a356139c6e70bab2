package store

import (
	"bytes"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const table Table = "t"

func openAlone(t *testing.T, dir string) *Term {
	t.Helper()
	s, err := Open(dir, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	term, err := s.Lead(t.Context())
	must(t, err)
	return term
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// crash closes a store without moving its recent writes to the tables' file.
func crash(t *testing.T, s *Term) {
	t.Helper()
	s.stop(errClosed)
	must(t, s.raft.Shutdown().Error())
	must(t, s.journal.Close())
	must(t, s.tables.db.Close())
}

func wantContents(t *testing.T, s *Term, model map[string]string) {
	t.Helper()
	want := slices.Sorted(maps.Keys(model))
	for _, order := range []Order{Ascending, Descending} {
		var got []string
		must(t, s.Scan(table, order, func(key, value []byte) bool {
			if got = append(got, string(key)); string(value) != model[string(key)] {
				t.Errorf("scanned %s = %q, want %q", key, value, model[string(key)])
			}
			return true
		}))
		if !slices.Equal(got, want) {
			t.Fatalf("scanned %v, want %v", got, want)
		}
		for i := range 13 {
			after := fmt.Sprint("k", i)
			got = nil
			must(t, s.ScanFrom(table, order, []byte(after), func(key, _ []byte) bool { got = append(got, string(key)); return true }))
			beyond := slices.DeleteFunc(slices.Clone(want), func(key string) bool { return key == after || key > after == bool(order) })
			if !slices.Equal(got, beyond) {
				t.Fatalf("scanned %v after %s, want %v", got, after, beyond)
			}
		}
		slices.Reverse(want)
	}
}

func TestWritesSurviveEveryKindOfRestart(t *testing.T) {
	dir, model, random := t.TempDir(), map[string]string{}, rand.New(rand.NewPCG(1, 2))
	s := openAlone(t, dir)
	defer func() { must(t, s.Close()) }()
	for step := range 200 {
		key, value := fmt.Sprint("k", random.IntN(12)), fmt.Sprint("v", step)
		if model[key] = value; random.IntN(3) == 0 {
			delete(model, key)
		}
		must(t, s.Commit([]Write{{table, []byte(key), []byte(model[key])}}))
		if got, err := s.Get(table, []byte(key)); err != nil || string(got) != model[key] {
			t.Fatalf("Get(%s) = %q, %v; want %q", key, got, err, model[key])
		}
		switch step % 50 {
		case 9:
			crash(t, s)
			s = openAlone(t, dir)
		case 19:
			must(t, s.Close())
			s = openAlone(t, dir)
		case 29:
			dropLog(t, s)
		case 39:
			crash(t, s)
			must(t, os.Remove(filepath.Join(dir, "state.db")))
			s = openAlone(t, dir)
		}
		wantContents(t, s, model)
	}
}

func TestRecentWritesAreBounded(t *testing.T) {
	s := openAlone(t, t.TempDir())
	defer s.Close()
	for i := range 5 {
		must(t, s.Commit([]Write{{table, []byte{byte(i)}, bytes.Repeat([]byte{1}, flushBytes/2)}}))
	}
	if n := len(s.tables.recent[table]); n != 1 {
		t.Errorf("%d writes are held in memory, want only the last", n)
	}
}

func TestAnUnreadableFolderIsLeftAlone(t *testing.T) {
	for mark, want := range map[string]string{
		fmt.Sprintf(formatLine, formatVersion+1): "run the release that wrote it",
		"\x00\x00":                               "is damaged",
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, formatFile), []byte(mark), 0o600))
		if _, err := Open(dir, slog.New(slog.DiscardHandler)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Open = %v, want %q", err, want)
		}
		if files, _ := os.ReadDir(dir); len(files) != 1 {
			t.Errorf("the folder now holds %v", files)
		}
	}
}

func TestASecondManagerIsRefused(t *testing.T) {
	dir := t.TempDir()
	defer openAlone(t, dir).Close()
	if _, err := Open(dir, slog.New(slog.DiscardHandler)); err == nil || !strings.Contains(err.Error(), "another manager is using it") {
		t.Errorf("Open = %v", err)
	}
}

func TestTablesWithoutTheirLogAreRefused(t *testing.T) {
	dir := t.TempDir()
	s := openAlone(t, dir)
	must(t, s.Commit([]Write{{table, []byte("k"), []byte("v")}}))
	must(t, s.Close())
	must(t, os.Remove(filepath.Join(dir, "raft.db")))
	if _, err := Open(dir, slog.New(slog.DiscardHandler)); err == nil || !strings.Contains(err.Error(), "raft.db is missing") {
		t.Errorf("Open = %v", err)
	}
}
