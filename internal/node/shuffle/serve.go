package shuffle

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/shuffle"
	"github.com/bobbin-cluster/bobbin/internal/id"
)

const (
	retryAfterMillis = "1000" // Hadoop's reducers read Retry-After in this unit
	// A reducer that takes less than a stride within the stall timeout is hung up on.
	strideBytes  = 8 << 20
	stallTimeout = 10 * time.Minute
)

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	shuffle.SetVersion(w.Header())
	w.Header().Set("Connection", "close")
	q, err := parseRequest(r.URL.RawQuery)
	switch {
	case r.Context().Value(surplusKey{}) != nil:
		w.Header().Set("Retry-After", retryAfterMillis)
		http.Error(w, "the node is at mapreduce.shuffle.max.connections", http.StatusTooManyRequests)
	case r.Method != http.MethodGet:
		http.Error(w, "only GET is served", http.StatusMethodNotAllowed)
	case !shuffle.HasVersion(r.Header):
		http.Error(w, "the request is not of this version of MapReduce's shuffle", http.StatusBadRequest)
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadRequest)
	default:
		if from, ok := s.authenticate(w, r, q.job); ok {
			s.answer(w, from, q)
		} else {
			http.Error(w, "the job is unknown here, or the request is not signed with its secret", http.StatusUnauthorized)
		}
	}
}

// authenticate returns the outputs that a request has the right to, and signs the answer.
func (s *Server) authenticate(w http.ResponseWriter, r *http.Request, jobID string) (outputs, bool) {
	parsed, err := shuffle.ParseJobID(jobID)
	j, known := s.job(id.App(parsed))
	port := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr).Port
	hash := r.Header.Get(shuffle.URLHash)
	if err != nil || !known || !shuffle.Verify(j.Secret, strconv.Itoa(port)+r.RequestURI, hash) {
		return outputs{}, false
	}
	w.Header()[shuffle.ReplyHash] = []string{shuffle.Sign(j.Secret, hash)}
	return outputs{layout: s.layout, app: id.App(parsed), user: j.User}, true
}

// answer finds every partition before it sends any, since an error cannot follow a status.
func (s *Server) answer(w http.ResponseWriter, from outputs, q request) {
	parts := make([]part, len(q.maps))
	var length int64
	for i, name := range q.maps {
		var err error
		if parts[i], err = s.find(from, name, q.reduce); err != nil {
			s.log.Warn("a map's output cannot be served", "application", from.app.String(), "error", err)
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		length += int64(len(parts[i].header)) + parts[i].StoredBytes
	}
	if q.keepAlive || s.settings.KeepAlive {
		w.Header().Set("Connection", "keep-alive")
		w.Header().Set("Keep-Alive", fmt.Sprintf("timeout=%d", s.settings.IdleTimeout/time.Second))
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.FormatInt(length, 10))
	for i, name := range q.maps {
		if err := send(w, from, name, parts[i]); err != nil {
			s.log.Debug("a fetch was cut short", "application", from.app.String(), "error", err)
			return // net/http hangs up after a body that is too short
		}
	}
}

// part is one map's share of an answer.
type part struct {
	shuffle.Segment
	header []byte
}

func (s *Server) find(from outputs, name string, reduce int) (part, error) {
	index, err := s.indexes.get(indexKey{from.app, name}, func() ([]shuffle.Segment, error) { return from.index(name) })
	if err != nil {
		return part{}, err
	}
	if reduce >= len(index) {
		return part{}, fmt.Errorf("%q has %d partitions, and so none numbered %d", name, len(index), reduce)
	}
	segment := index[reduce]
	data, sizeBytes, err := from.open(name, shuffle.DataFile)
	if err != nil {
		return part{}, err
	}
	data.Close()
	if segment.StoredBytes > sizeBytes-segment.Offset {
		return part{}, fmt.Errorf("%s of %q is shorter than its index says", shuffle.DataFile, name)
	}
	header := shuffle.Header{Map: name, StoredBytes: segment.StoredBytes, RawBytes: segment.RawBytes, Reduce: reduce}
	return part{segment, header.Append(nil)}, nil
}

func send(w http.ResponseWriter, from outputs, name string, p part) error {
	data, _, err := from.open(name, shuffle.DataFile)
	if err != nil {
		return err
	}
	defer data.Close()
	if _, err := data.Seek(p.Offset, io.SeekStart); err != nil {
		return err
	}
	renew := func() error { return http.NewResponseController(w).SetWriteDeadline(time.Now().Add(stallTimeout)) }
	if err := renew(); err != nil {
		return err
	}
	_, err = w.Write(p.header)
	for left := p.StoredBytes; left > 0 && err == nil; left -= strideBytes {
		// From a file to a connection, and with a known length, this is sendfile.
		if _, err = io.CopyN(w, data, min(left, strideBytes)); err == nil {
			err = renew()
		}
	}
	return err
}
