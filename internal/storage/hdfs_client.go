package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"path"
	"strings"

	"github.com/colinmarc/hdfs/v2"
)

// connect returns the one client of this namespace, whose name holds the leases
// on the files being written. It moves between NameNodes by itself.
func (h *hdfsFS) connect() (*hdfs.Client, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.life.Err() != nil {
		return nil, fs.ErrClosed
	}
	if h.client == nil {
		// DatanodeRecovery stays off: a real DataNode refuses the generation stamp that it sends.
		options := hdfs.ClientOptions{
			User: h.user, UseDatanodeHostname: h.useHostnames,
			NamenodeDialFunc: dialer{h.life, h.connectTimeout, h.nameNodeTimeout}.dial,
			DatanodeDialFunc: dialer{h.life, h.connectTimeout, h.dataNodeTimeout}.dial,
		}
		for _, node := range h.nameNodes {
			options.Addresses = append(options.Addresses, node.rpc)
		}
		client, err := hdfs.NewClient(options)
		if err != nil {
			return nil, neverReached{err}
		}
		h.client = client
	}
	// The client caches these without a lock, so they are first fetched under ours.
	_, err := h.client.ServerDefaults()
	return h.client, err
}

// neverReached is not tried again: a wrong address is likelier than a failover.
type neverReached struct{ error }

// Close implements [io.Closer].
func (h *hdfsFS) Close() error {
	h.end() // which breaks every connection, and so ends any call
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.client != nil {
		h.client.Close()
		h.client = nil
	}
	return nil
}

// call runs f until an active NameNode has answered it. f must be safe to repeat.
func call[T any](ctx context.Context, h *hdfsFS, op, path string, f func(*hdfs.Client) (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	var last result
	for failures, wait := 0, h.minPause; ctx.Err() == nil; failures, wait = failures+1, min(2*wait, h.maxPause) {
		// The library takes no context, so a call is left to end by itself.
		done := make(chan result, 1)
		go func() {
			var r result
			client, err := h.connect()
			if r.err = err; err == nil {
				r.value, r.err = f(client)
			}
			done <- r
		}()
		select {
		case last = <-done:
			if !transient(last.err) || failures == h.failovers {
				return last.value, h.explain(op, path, last.err)
			}
			_ = pause(ctx, wait) // the loop looks at ctx
		case <-ctx.Done():
		}
	}
	return last.value, h.explain(op, path, context.Cause(ctx))
}

// do is call for what returns nothing.
func (h *hdfsFS) do(ctx context.Context, op, path string, f func(*hdfs.Client) error) error {
	_, err := call(ctx, h, op, path, func(c *hdfs.Client) (struct{}, error) { return struct{}{}, f(c) })
	return err
}

func transient(err error) bool {
	return threw(err, "RetriableException") || unanswered(err)
}

// unanswered reports whether a call failed for want of an active NameNode. The
// library has no types for that.
func unanswered(err error) bool {
	if wrapped, ok := errors.AsType[*fs.PathError](err); ok {
		err = wrapped.Err
	}
	_, broken := errors.AsType[*net.OpError](err)
	return broken || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		err != nil && !errors.As(err, new(neverReached)) && strings.HasPrefix(err.Error(), "no available namenodes")
}

// remoteError is an exception that a NameNode threw.
type remoteError interface {
	error
	hdfs.Error
}

func exception(e remoteError) string { return strings.TrimPrefix(path.Ext(e.Exception()), ".") }

func threw(err error, name string) bool {
	remote, ok := errors.AsType[remoteError](err)
	return ok && exception(remote) == name
}

// explain puts an error of the library's into words that a user can act on.
func (h *hdfsFS) explain(op, path string, err error) error {
	if err == nil {
		return nil
	}
	if wrapped, ok := errors.AsType[*fs.PathError](err); ok {
		err = wrapped.Err
	}
	remote, isRemote := errors.AsType[remoteError](err)
	switch {
	case isRemote && exception(remote) == "ParentNotDirectoryException":
		err = errNotDir
	case isRemote && exception(remote) == "FileNotFoundException":
		err = fs.ErrNotExist
	case isRemote:
		message, _, _ := strings.Cut(remote.Message(), "\n") // a stack trace follows
		err = fmt.Errorf("%s: %s", exception(remote), message)
	case hdfs.IsErrWritePipelineFailed(err):
		err = fmt.Errorf("a DataNode failed (%w): see `hdfs dfsadmin -report`, and write the file again", err)
	case errors.Is(err, fs.ErrPermission):
		err = fmt.Errorf("%w for the user %s: see `hdfs dfs -ls` of it and its folders (an HDFS that requires Kerberos refuses everyone)", err, h.user)
	case errors.As(err, new(neverReached)) || op != "read" && op != "write" && unanswered(err):
		err = fmt.Errorf("no active NameNode answers (%w): check that HDFS is up, and the address, or the nameservice in hdfs-site.xml", err)
	}
	return &fs.PathError{Op: op, Path: h.root + path, Err: err}
}
