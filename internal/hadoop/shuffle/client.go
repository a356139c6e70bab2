package shuffle

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// mapsPerRequest keeps the request line within the 4096 bytes that Hadoop's nodes take.
	mapsPerRequest = 64
	dialTimeout    = 10 * time.Second
	// stallTimeout is how long a node may say nothing while we wait for it.
	stallTimeout = 3 * time.Minute
	// idleTimeout is below the 5 s after which a node hangs up by default.
	idleTimeout = 4 * time.Second
)

// Client fetches one job's map outputs. It is safe for concurrent use.
type Client struct {
	// Secure, if set before the first fetch, turns each fresh socket into the connection to use.
	Secure func(ctx context.Context, socket net.Conn) (net.Conn, error)

	job       JobID
	secret    []byte
	transport *http.Transport
}

// NewClient returns a client that keeps its connections alive between requests.
func NewClient(job JobID, secret []byte) *Client {
	c := &Client{job: job, secret: secret}
	c.transport = &http.Transport{
		DialContext:         c.dial,
		DisableCompression:  true,
		IdleConnTimeout:     idleTimeout,
		MaxIdleConns:        64,
		MaxIdleConnsPerHost: 8,
	}
	return c
}

// Close hangs up the connections that are not in use.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Output is one map's part for one reducer. Its Reader gives exactly StoredBytes or
// an error, and is good until the next step of the loop that it came from.
type Output struct {
	Header
	io.Reader
}

// BusyError says that a node is at its limit of connections. No output is lost.
type BusyError struct{ RetryAfter time.Duration }

func (*BusyError) Error() string { return "the node has too many shuffle connections" }

// Fetch yields a reducer's partition of each of the maps, in their order, from the
// node at host:port. An error ends the sequence. A node refuses a whole request if
// it lacks one of its maps, so to learn which are lost, fetch the rest one by one.
func (c *Client) Fetch(ctx context.Context, address string, reduce int, maps []string) iter.Seq2[Output, error] {
	return func(yield func(Output, error) bool) {
		for batch := range slices.Chunk(maps, mapsPerRequest) {
			more, err := c.fetch(ctx, address, reduce, batch, yield)
			if err != nil {
				yield(Output{}, fmt.Errorf("fetch map output from %s: %w", address, err))
			}
			if !more {
				return
			}
		}
	}
}

func (c *Client) fetch(ctx context.Context, address string, reduce int, maps []string, yield func(Output, error) bool) (more bool, err error) {
	answer, err := c.get(ctx, fmt.Sprintf("http://%s/mapOutput?job=%s&reduce=%d&map=%s&keepAlive=true", address, c.job, reduce, strings.Join(maps, ",")))
	if err != nil {
		return false, err
	}
	defer answer.Close()
	body := bufio.NewReader(answer)
	for _, name := range maps {
		h, err := readHeader(body)
		if err != nil {
			return false, err
		}
		if h.Map != name || h.Reduce != reduce {
			return false, fmt.Errorf("asked for partition %d of %s, and got %d of %q", reduce, name, h.Reduce, h.Map)
		}
		part := &exactReader{io.LimitedReader{R: body, N: h.StoredBytes}}
		if !yield(Output{h, part}, nil) {
			return false, nil
		}
		if _, err := io.Copy(io.Discard, part); err != nil {
			return false, err
		}
	}
	return true, nil
}

// get returns the body of an answer that comes from a holder of the secret.
func (c *Client) get(ctx context.Context, url string) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	hash := Sign(c.secret, req.URL.Port()+req.URL.RequestURI())
	req.Header.Set(URLHash, hash)
	SetVersion(req.Header)
	resp, err := c.transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	switch {
	case resp.StatusCode == http.StatusTooManyRequests:
		ms, _ := strconv.Atoi(resp.Header.Get("Retry-After")) // milliseconds, whatever HTTP says
		err = &BusyError{RetryAfter: time.Duration(min(max(ms, 100), 60_000)) * time.Millisecond}
	case resp.StatusCode != http.StatusOK:
		reason, _ := io.ReadAll(io.LimitReader(resp.Body, 512))
		err = fmt.Errorf("status %d: %q", resp.StatusCode, bytes.TrimSpace(reason))
	case !HasVersion(resp.Header):
		err = errors.New("the answer is not from a MapReduce shuffle service")
	case !Verify(c.secret, hash, resp.Header.Get(ReplyHash)):
		err = errors.New("the answer is not signed with the job's secret")
	default:
		return resp.Body, nil
	}
	return nil, errors.Join(err, resp.Body.Close())
}

// exactReader takes an end before its limit for an error.
type exactReader struct{ io.LimitedReader }

func (r *exactReader) Read(p []byte) (int, error) {
	n, err := r.LimitedReader.Read(p)
	if r.N > 0 && errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func (c *Client) dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	} else if c.Secure == nil {
		return impatientConn{socket}, nil
	}
	conn, err := c.Secure(ctx, socket)
	if err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return impatientConn{conn}, nil
}

// impatientConn bounds each read, so that a slow consumer is never taken for a silent node.
type impatientConn struct{ net.Conn }

func (c impatientConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(stallTimeout)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}
