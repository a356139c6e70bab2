package parcel

import (
	"archive/tar"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"
)

var (
	// ErrTooLarge says that content does not fit in the room that is left.
	ErrTooLarge = errors.New("too large to travel through the cluster")
	// ErrChanged says that content was not the same when it was read again.
	ErrChanged = errors.New("it changed while it was being read: submit again once nothing writes to it")
)

// Parcel is content that a client has measured, and can produce again to upload it.
type Parcel struct {
	Ref
	SizeBytes int64
	Content   func(io.Writer) error
}

// Pack measures a local file or folder. It reads no more than roomBytes.
func Pack(source string, roomBytes int64) (Parcel, error) {
	info, err := os.Stat(source)
	switch {
	case err != nil:
		return Parcel{}, err
	case info.IsDir():
		return measure(Ref{Name: filepath.Base(source), Folder: true}, roomBytes, func(w io.Writer) error {
			t := tar.NewWriter(w)
			if err := addFolder(t, source, ".", []fs.FileInfo{info}); err != nil {
				return err
			}
			return t.Close()
		})
	case !info.Mode().IsRegular():
		return Parcel{}, errIrregular(source)
	case info.Size() > roomBytes:
		return Parcel{}, ErrTooLarge
	}
	return measure(Ref{Name: filepath.Base(source)}, roomBytes, func(w io.Writer) error { return copyFile(w, source) })
}

// PackBytes is [Pack] for content in memory.
func PackBytes(name string, data []byte, roomBytes int64) (Parcel, error) {
	return measure(Ref{Name: path.Base(name)}, roomBytes, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

func measure(ref Ref, roomBytes int64, content func(io.Writer) error) (Parcel, error) {
	sum, left := sha256.New(), room(roomBytes)
	err := content(io.MultiWriter(&left, sum))
	ref.Digest = DigestOf(sum.Sum(nil))
	return Parcel{Ref: ref, SizeBytes: roomBytes - int64(left), Content: content}, err
}

// room counts down the bytes that are written to it.
type room int64

func (r *room) Write(p []byte) (int, error) {
	if *r -= room(len(p)); *r < 0 {
		return 0, ErrTooLarge
	}
	return len(p), nil
}

func errIrregular(source string) error {
	return fmt.Errorf("%s is neither a file nor a folder", source)
}

func copyFile(w io.Writer, source string) error {
	f, err := os.Open(source)
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err = io.Copy(w, f); errors.Is(err, tar.ErrWriteTooLong) {
		return fmt.Errorf("%s: %w", source, ErrChanged)
	}
	return err
}

// addFolder follows links, as a node does that copies a folder itself.
func addFolder(t *tar.Writer, dir, name string, above []fs.FileInfo) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := addEntry(t, filepath.Join(dir, entry.Name()), path.Join(name, entry.Name()), above); err != nil {
			return err
		}
	}
	return nil
}

func addEntry(t *tar.Writer, source, name string, above []fs.FileInfo) error {
	info, err := os.Stat(source)
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular():
		// Package tar would round the time, where Python's compiled files hold it cut short.
		if err := t.WriteHeader(&tar.Header{Name: name, Size: info.Size(), ModTime: info.ModTime().Truncate(time.Second)}); err != nil {
			return err
		}
		return copyFile(t, source)
	case !info.IsDir():
		return errIrregular(source)
	case slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, info) }):
		return fmt.Errorf("%s links to a folder that holds it", source)
	}
	if err := t.WriteHeader(&tar.Header{Name: name + "/", Typeflag: tar.TypeDir}); err != nil {
		return err
	}
	return addFolder(t, source, name, append(above, info))
}
