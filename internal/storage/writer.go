package storage

import (
	"cmp"
	"context"
	"errors"
	"io"
)

// writer keeps the promise of [FS.Create]: a file is either finished or discarded.
type writer struct {
	ctx             context.Context
	to              io.Writer
	finish, discard func() error

	err    error // the first
	closed bool
}

func (w *writer) Write(p []byte) (n int, err error) {
	if w.closed {
		return 0, io.ErrClosedPipe
	}
	if w.err = cmp.Or(w.err, context.Cause(w.ctx)); w.err == nil {
		n, w.err = w.to.Write(p)
	}
	return n, w.err
}

// Close may be called again, to the same result.
func (w *writer) Close() error {
	if w.closed {
		return w.err
	}
	w.closed = true
	if w.err = cmp.Or(w.err, context.Cause(w.ctx)); w.err == nil {
		w.err = w.finish()
	}
	if w.err != nil {
		w.err = errors.Join(w.err, w.discard())
	}
	return w.err
}
