// Package nodeweb reads containers' logs from Hadoop's own NodeManager, which
// gives them only through its REST API.
package nodeweb

import (
	"bufio"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// ErrAbsent says that the node has no such log: not yet, or no longer.
var ErrAbsent = errors.New("the node has no such log")

const (
	patience        = time.Minute
	maxListingBytes = 4 << 20
	maxHeaderLines  = 16
	// MaxChunkBytes is the most that [Node.Read] returns. Each read makes the node send more than is taken.
	MaxChunkBytes = 4 << 20
)

// A node sends requests for logs that it lacks on to a log server, which is not followed.
var client = &http.Client{
	Timeout:       patience,
	Transport:     &http.Transport{MaxIdleConnsPerHost: 16, IdleConnTimeout: 10 * time.Second},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Node is one NodeManager.
type Node struct {
	Address string // of its web server
	User    string // who asks, for its ACLs
}

func (n Node) get(ctx context.Context, c id.Container, path, accept string, query url.Values) (io.ReadCloser, error) {
	query.Set("user.name", n.User)
	at := url.URL{Scheme: "http", Host: n.Address, Path: "/ws/v1/node/containers/" + c.String() + path, RawQuery: query.Encode()}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, at.String(), http.NoBody)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", accept)
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusTemporaryRedirect {
		return nil, ErrAbsent
	}
	said, _ := io.ReadAll(io.LimitReader(response.Body, 300))
	cause := protocol.ErrInvalid
	if response.StatusCode >= http.StatusInternalServerError {
		cause = protocol.ErrNotReady // it may pass, so it is worth another try
	}
	return nil, protocol.Refuse(cause, "Hadoop's node at %s answers %s: %q", n.Address, response.Status, said)
}

func (n Node) getXML(ctx context.Context, c id.Container, path string, into any) error {
	body, err := n.get(ctx, c, path, "application/xml", url.Values{})
	if err != nil {
		return err
	}
	defer body.Close()
	return xml.NewDecoder(io.LimitReader(body, maxListingBytes)).Decode(into)
}

// Ended reports whether a container that the node has accepted will write no more.
func (n Node) Ended(ctx context.Context, c id.Container) (bool, error) {
	var container struct {
		State string `xml:"state"`
	}
	err := n.getXML(ctx, c, "", &container)
	if errors.Is(err, ErrAbsent) {
		return true, nil
	}
	return container.State == "DONE", err
}

// Files lists the logs of a container that are on the node's own disks.
func (n Node) Files(ctx context.Context, c id.Container) (files []protocol.LogFile, _ error) {
	var listing struct {
		Places []struct {
			Kind  string `xml:"logAggregationType"`
			Files []struct {
				Name      string `xml:"fileName"`
				SizeBytes int64  `xml:"fileSize"`
				Modified  string `xml:"lastModifiedTime"`
			} `xml:"containerLogInfo"`
		} `xml:"containerLogsInfo"`
	}
	err := n.getXML(ctx, c, "/logs", &listing)
	for _, place := range listing.Places {
		for _, f := range place.Files {
			if place.Kind == "LOCAL" {
				modified, _ := time.Parse(time.RubyDate, f.Modified) // it is in the node's language
				files = append(files, protocol.LogFile{Name: f.Name, SizeBytes: f.SizeBytes, Modified: modified})
			}
		}
	}
	return files, err
}

// Read returns what follows a place in a log file now.
//
// The node takes no offset, only how much of the file's end to send. But it says
// how long the file was, so a guess that fell short can be corrected.
func (n Node) Read(ctx context.Context, c id.Container, at protocol.LogCursor) (protocol.LogChunk, error) {
	const slackBytes = 4 << 10
	for tailBytes, growthBytes := int64(slackBytes), int64(slackBytes); ; growthBytes *= 8 {
		data, sizeBytes, err := n.readTail(ctx, c, at, tailBytes)
		if err != nil || sizeBytes-tailBytes <= at.Offset {
			return protocol.LogChunk{Offset: at.Offset, Data: data}, err
		}
		tailBytes = sizeBytes - at.Offset + growthBytes
	}
}

// readTail returns no data unless the tail reaches back to the cursor.
func (n Node) readTail(ctx context.Context, c id.Container, at protocol.LogCursor, tailBytes int64) (data []byte, sizeBytes int64, _ error) {
	body, err := n.get(ctx, c, "/logs/"+at.Name, "text/plain", url.Values{"size": {strconv.FormatInt(-tailBytes, 10)}})
	if err != nil {
		return nil, 0, err
	}
	defer body.Close()
	r := bufio.NewReader(body)
	if sizeBytes, err = readHeader(r); err != nil {
		return nil, 0, fmt.Errorf("the answer of Hadoop's node at %s: %w", n.Address, err)
	}
	start := max(sizeBytes-tailBytes, 0)
	if at.Offset < start {
		return nil, sizeBytes, nil
	}
	if _, err := io.CopyN(io.Discard, r, min(at.Offset, sizeBytes)-start); err != nil {
		return nil, 0, err
	}
	data = make([]byte, min(max(sizeBytes-at.Offset, 0), MaxChunkBytes))
	if _, err := io.ReadFull(r, data); err != nil {
		return nil, 0, err
	}
	_, _ = io.CopyN(io.Discard, r, 1<<10) // the footer, so that the connection can be used again
	return data, sizeBytes, nil
}

// readHeader passes over the lines before a file's contents, and returns its length.
func readHeader(r *bufio.Reader) (int64, error) {
	sizeBytes := int64(-1)
	for range maxHeaderLines {
		line, err := r.ReadSlice('\n')
		if err != nil {
			return 0, err
		}
		if length, ok := strings.CutPrefix(string(line), "LogLength:"); ok {
			if sizeBytes, err = strconv.ParseInt(strings.TrimSpace(length), 10, 64); err != nil {
				return 0, err
			}
		} else if string(line) == "LogContents:\n" && sizeBytes >= 0 {
			return sizeBytes, nil
		}
	}
	return 0, errors.New("it does not begin as a log does")
}
