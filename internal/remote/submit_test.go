package remote

import (
	"bytes"
	"errors"
	"os"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/parcel"
)

func TestAFileThatChangesBeforeItsUploadIsRefused(t *testing.T) {
	path, content := t.TempDir()+"/a", bytes.Repeat([]byte("ab"), parcel.ChunkBytes)
	for i, later := range [][]byte{content, content[1:], append(content, 'a'), bytes.ToUpper(content)} {
		err := os.WriteFile(path, content, 0o600)
		p, packErr := parcel.Pack(path, 1<<20)
		if err := errors.Join(err, packErr, os.WriteFile(path, later, 0o600)); err != nil {
			t.Fatal(err)
		}
		var sent []byte
		err = eachChunk(p, func(offset int64, data []byte) error {
			sent = append(sent[:offset], data...)
			return nil
		})
		if i == 0 && (err != nil || !bytes.Equal(sent, content)) || i > 0 && !errors.Is(err, parcel.ErrChanged) {
			t.Errorf("case %d: %v", i, err)
		}
	}
}
