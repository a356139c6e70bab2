package store

import (
	"bytes"
	"fmt"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/manager/storepb"
)

// dropLog takes a snapshot, and keeps none of the entries before it.
func dropLog(t *testing.T, term *Term) (id string) {
	config := term.raft.ReloadableConfig()
	config.TrailingLogs = 0
	must(t, term.raft.ReloadConfig(config))
	id, _, err := term.TakeSnapshot(t.Context())
	must(t, err)
	return id
}

// filled returns a closed store that has a snapshot, and entries after it.
func filled(t *testing.T) (dir string, model map[string]string) {
	dir, model = t.TempDir(), map[string]string{}
	s := openAlone(t, dir)
	for i := range 40 {
		key := fmt.Sprint("k", i)
		model[key] = strings.Repeat(key, 100)
		if must(t, s.Commit([]Write{{table, []byte(key), []byte(model[key])}})); i == 20 {
			dropLog(t, s)
		}
	}
	must(t, s.Close())
	return dir, model
}

func readFolder(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var text []byte
			text, err = os.ReadFile(path)
			files[path] = string(text)
		}
		return err
	}))
	return files
}

func wantRefusal(t *testing.T, dir string, want ...string) {
	t.Helper()
	before := readFolder(t, dir)
	s, err := Open(dir, slog.New(slog.DiscardHandler))
	if err == nil {
		must(t, s.Close())
		t.Fatal("the store was opened")
	}
	for _, part := range want {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("want %q in: %v", part, err)
		}
	}
	if !cmp.Equal(before, readFolder(t, dir)) {
		t.Error("the folder was changed")
	}
}

func TestDamagedFilesAreRefusedAndLeftAlone(t *testing.T) {
	whole, model := filled(t)
	page, noise := os.Getpagesize(), rand.NewChaCha8([32]byte{})
	for name, damage := range map[string]func([]byte) []byte{
		"noise":      func(file []byte) []byte { _, _ = noise.Read(file); return file },
		"noisy body": func(file []byte) []byte { _, _ = noise.Read(file[2*page:]); return file },
		"zeroed":     func(file []byte) []byte { clear(file[2*page:]); return file },
		"cut short":  func(file []byte) []byte { return file[:3*page] },
		"one byte":   func(file []byte) []byte { return file[:1] },
	} {
		for _, file := range []string{logFile, tablesFile} {
			t.Run(file+"/"+name, func(t *testing.T) {
				dir := t.TempDir()
				must(t, os.CopyFS(dir, os.DirFS(whole)))
				rewrite(t, filepath.Join(dir, file), damage)
				if wantRefusal(t, dir, file+" is damaged"); file == tablesFile {
					must(t, os.Remove(filepath.Join(dir, file)))
					s := openAlone(t, dir)
					defer s.Close()
					wantContents(t, s, model)
				}
			})
		}
	}
}

func rewrite(t *testing.T, path string, change func([]byte) []byte) {
	file, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, change(file), 0o600))
}

func flip(text string) func([]byte) []byte {
	return func(file []byte) []byte { return bytes.ReplaceAll(file, []byte(text), []byte(strings.ToUpper(text))) }
}

func TestAChangedByteIsNoticed(t *testing.T) {
	dir, _ := filled(t)
	s := openAlone(t, dir)
	must(t, s.Commit([]Write{{table, []byte("large"), bytes.Repeat([]byte("ballast"), 10_000)}}))
	must(t, s.Close())
	rewrite(t, filepath.Join(dir, tablesFile), flip("ballast"))
	s = openAlone(t, dir)
	_, getErr := s.Get(table, []byte("large"))
	_, _, snapshotErr := s.TakeSnapshot(t.Context())
	for how, err := range map[string]error{"get": getErr, "snapshot": snapshotErr, "scan": s.Scan(table, Ascending, func(_, _ []byte) bool { return true })} {
		if err == nil || !strings.Contains(err.Error(), "fails its checksum") {
			t.Errorf("a %s of a changed record: %v", how, err)
		}
	}
	must(t, s.Close())

	rewrite(t, filepath.Join(dir, tablesFile), flip("k7k7"))
	wantRefusal(t, dir, tablesFile+" is damaged")
	must(t, os.Remove(filepath.Join(dir, tablesFile)))
	rewrite(t, filepath.Join(dir, logFile), flip("k30k30"))
	wantRefusal(t, dir, logFile+" is damaged")
}

// A start does not read the far end of a long table, so that must be safe to find damaged later.
func TestDamageDeepInATableFailsOnlyItsReaders(t *testing.T) {
	dir := t.TempDir()
	s := openAlone(t, dir)
	var writes []Write
	for i := range 3 * verifiedRecords {
		writes = append(writes, Write{table, fmt.Appendf(nil, "key %04d", i), []byte("value")})
	}
	must(t, s.Commit(writes))
	must(t, s.Close())
	rewrite(t, filepath.Join(dir, tablesFile), func(file []byte) []byte {
		for page := range slices.Chunk(file, os.Getpagesize()) {
			if bytes.Contains(page, []byte("key 0500")) && bytes.Contains(page, []byte("value")) {
				clear(page)
			}
		}
		return file
	})

	s = openAlone(t, dir)
	_, getErr := s.Get(table, []byte("key 0500"))
	scanErr := s.Scan(table, Ascending, func(_, _ []byte) bool { return true })
	_, _, snapshotErr := s.TakeSnapshot(t.Context())
	must(t, s.Commit([]Write{{table, []byte("key 0500"), []byte("changed")}}))
	_, _, flushErr := s.TakeSnapshot(t.Context())
	for how, err := range map[string]error{"get": getErr, "scan": scanErr, "snapshot": snapshotErr, "flush": flushErr} {
		if !strings.Contains(fmt.Sprint(err), mendTables) {
			t.Errorf("a %s of a lost page: %v", how, err)
		}
	}
	must(t, s.Close())

	must(t, os.Remove(filepath.Join(dir, tablesFile)))
	s = openAlone(t, dir)
	defer s.Close()
	for key, want := range map[string]string{"key 0500": "changed", "key 0501": "value"} {
		if got, err := s.Get(table, []byte(key)); string(got) != want {
			t.Errorf("once rebuilt, %s is %q (%v)", key, got, err)
		}
	}
}

func TestNobodyElseReadsAStoreInAnOpenFolder(t *testing.T) {
	dir, _ := filled(t)
	files, err := os.ReadDir(dir)
	must(t, err)
	for _, file := range files {
		info, err := file.Info()
		if must(t, err); info.Mode()&0o077 != 0 {
			t.Errorf("%s has the mode %v", file.Name(), info.Mode())
		}
	}
}

func TestMissingPartsAreRefused(t *testing.T) {
	dir, _ := filled(t)
	must(t, os.RemoveAll(filepath.Join(dir, snapshotsDir)))
	wantRefusal(t, dir, "neither there nor in a snapshot")

	// After a crash, the tables may hold no sign of what the log had.
	dir = t.TempDir()
	s := openAlone(t, dir)
	must(t, set(s, "k"))
	crash(t, s)
	must(t, os.Truncate(filepath.Join(dir, logFile), 0))
	wantRefusal(t, dir, "raft.db is missing or empty")
}

func TestAnEntryOfANewerReleaseIsRefused(t *testing.T) {
	dir := t.TempDir()
	s := openAlone(t, dir)
	data, err := proto.Marshal(&storepb.Batch{Version: formatVersion + 1})
	must(t, err)
	must(t, s.raft.ApplyLog(raft.Log{Data: data, Extensions: seal(data, make([]byte, termBytes))}, 0).Error())
	if err := set(s, "after it"); err == nil {
		t.Error("a write that follows it was acknowledged")
	}
	must(t, s.Close())
	wantRefusal(t, dir, "run the release that wrote it")
}

func TestOnlyAWholeBackupIsRestored(t *testing.T) {
	dir, model := filled(t)
	s := openAlone(t, dir)
	backup := make([]byte, 1<<20)
	n, err := s.ReadSnapshot(dropLog(t, s), 0, backup)
	must(t, err)
	must(t, s.Close())

	dir, backup = filepath.Join(t.TempDir(), "restored"), backup[:n]
	for _, bad := range [][]byte{nil, backup[:n/2], backup[:n-1], flip("k7k7")(backup), []byte("<configuration/>")} {
		if err := Restore(dir, bytes.NewReader(bad)); err == nil {
			t.Fatalf("%d bytes of %d were restored", len(bad), n)
		}
	}
	must(t, Restore(dir, bytes.NewReader(backup)))
	s = openAlone(t, dir)
	defer s.Close()
	wantContents(t, s, model)
	if asOf, _, err := s.Rewound(); err != nil || asOf.IsZero() {
		t.Errorf("Rewound = %v, %v", asOf, err)
	}
}

func TestRootLeavesAnotherAccountsStoreAlone(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a folder away")
	}
	dir, _ := filled(t)
	must(t, os.Chown(dir, 61234, 61234))
	for how, err := range map[string]error{"recover": Recover(dir), "restore": Restore(dir, bytes.NewReader(nil))} {
		if !strings.Contains(fmt.Sprint(err), "run this as that account") {
			t.Errorf("%s: %v", how, err)
		}
	}
}

func TestAHeavyLogAsksForASnapshot(t *testing.T) {
	tables, err := openTables(filepath.Join(t.TempDir(), tablesFile))
	must(t, err)
	defer tables.close()
	tables.allowance = 1500
	for index := range uint64(2) {
		entry, err := encodeEntry([]Write{{table, []byte("k"), make([]byte, 1000)}}, 0)
		must(t, err)
		entry.Index = index + 1
		if tables.Apply(&entry); len(tables.heavy) != int(index) {
			t.Errorf("after %d entries it has asked %d times", entry.Index, len(tables.heavy))
		}
	}
}
