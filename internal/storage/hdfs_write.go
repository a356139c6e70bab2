package storage

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/colinmarc/hdfs/v2"
)

type hdfsWriter struct {
	ctx       context.Context
	fs        *hdfsFS
	path      string
	file      *hdfs.FileWriter
	sizeBytes int64
}

// Write passes p on in pieces, since the library copies all that it is given.
func (w *hdfsWriter) Write(p []byte) (written int, err error) {
	const pieceBytes = 256 << 10
	for written < len(p) && err == nil {
		piece := p[written:min(written+pieceBytes, len(p))]
		if w.blocks(w.sizeBytes+int64(len(piece))) > w.blocks(w.sizeBytes) {
			if err := w.awaitNameNode(); err != nil {
				return written, err
			}
		}
		var n int
		n, err = w.file.Write(piece)
		written, w.sizeBytes = written+n, w.sizeBytes+int64(n)
		if threw(err, "NotReplicatedYetException") {
			if err = w.reopen(); err != nil {
				return written, err
			}
		}
	}
	return written, w.fs.explain("write", w.path, err)
}

func (w *hdfsWriter) blocks(sizeBytes int64) int64 {
	return (sizeBytes + w.fs.blockBytes - 1) / w.fs.blockBytes
}

// awaitNameNode waits out a failover before the library next needs a NameNode.
// It gives the file up at its first failed call, and for five seconds shuns any
// NameNode that said it was on standby, even one that has since become active.
func (w *hdfsWriter) awaitNameNode() error {
	return w.fs.do(w.ctx, "write", w.path, func(c *hdfs.Client) error {
		_, err := c.Stat(w.path)
		return err
	})
}

// reopen goes on after the NameNode has refused a new block.
func (w *hdfsWriter) reopen() error {
	if err := w.salvage(); err != nil {
		return err
	}
	file, err := call(w.ctx, w.fs, "write", w.path, func(c *hdfs.Client) (*hdfs.FileWriter, error) { return c.Append(w.path) })
	if err == nil {
		w.file = file
	}
	return err
}

// finish waits, as Hadoop's client does, until the NameNode has heard of the last block.
func (w *hdfsWriter) finish() error {
	if err := w.awaitNameNode(); err != nil {
		return err
	}
	err := w.file.Close()
	for wait := 2 * time.Millisecond; hdfs.IsErrReplicating(err); wait *= 2 {
		if wait > time.Second {
			return w.salvage()
		}
		if err = pause(w.ctx, wait); err == nil {
			err = w.file.Close()
		}
	}
	return w.fs.explain("write", w.path, err)
}

// salvage has the NameNode close the file by itself, from what the DataNodes hold.
// It refuses a new block, or the file's end, while it has yet to hear of the last
// block but one. The library cannot ask again, since it forgets the last block.
func (w *hdfsWriter) salvage() error {
	const interval, patience = 250 * time.Millisecond, time.Minute
	for began, closed := time.Now(), false; !closed; {
		if time.Since(began) > patience {
			return w.fs.explain("write", w.path, errors.New("the NameNode has not heard of a block that was written: see `hdfs dfsadmin -report`"))
		}
		if err := pause(w.ctx, interval); err != nil {
			return w.fs.explain("write", w.path, err)
		}
		if err := w.fs.do(w.ctx, "write", w.path, func(c *hdfs.Client) (err error) {
			if closed, err = c.RecoverLease(w.path); threw(err, "AlreadyBeingCreatedException") {
				return nil // it has still not heard
			}
			return err
		}); err != nil {
			return err
		}
	}
	return w.fs.do(w.ctx, "write", w.path, func(c *hdfs.Client) error {
		info, err := c.Stat(w.path)
		if err == nil && info.Size() != w.sizeBytes {
			err = fmt.Errorf("HDFS has %d of the %d bytes that were written: write the file again", info.Size(), w.sizeBytes)
		}
		return err
	})
}

func (w *hdfsWriter) discard() error {
	_ = w.file.Abandon() // it only hangs up on the DataNodes, if a block is under way
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	return w.fs.RemoveAll(ctx, w.path)
}
