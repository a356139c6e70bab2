package shuffle

import (
	"bufio"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"io"
	"math"
	"net/http"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/writable"
)

// The HTTP headers by which each side proves that it has the job's secret.
const (
	URLHash   = "UrlHash"   // in a request: the [Sign] of the port's digits, the path, "?" and the query
	ReplyHash = "ReplyHash" // in an answer: the [Sign] of the request's URLHash
)

// MaxMapIDBytes bounds the name of a map's attempt.
const MaxMapIDBytes = 1000

// Sign returns the hash of a message under a job's secret.
func Sign(secret []byte, message string) string {
	mac := hmac.New(sha1.New, secret)
	mac.Write([]byte(message))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// Verify reports whether hash is what [Sign] returns.
func Verify(secret []byte, message, hash string) bool {
	return hmac.Equal([]byte(Sign(secret, message)), []byte(hash))
}

// SetVersion names the protocol in a request or an answer.
func SetVersion(h http.Header) {
	h.Set("Name", "mapreduce")
	h.Set("Version", "1.0.0")
}

// HasVersion reports whether the other side has done as [SetVersion] does.
func HasVersion(h http.Header) bool {
	return h.Get("Name") == "mapreduce" && h.Get("Version") == "1.0.0"
}

// Header comes before each partition in the body of an answer.
type Header struct {
	Map         string // the attempt's id
	StoredBytes int64  // how many bytes follow
	RawBytes    int64
	Reduce      int
}

// Append appends the header's encoding to b.
func (h Header) Append(b []byte) []byte {
	b = appendField(b, h.Map)
	b = writable.AppendVInt(b, h.StoredBytes)
	b = writable.AppendVInt(b, h.RawBytes)
	return writable.AppendVInt(b, int64(h.Reduce))
}

func readHeader(r *bufio.Reader) (h Header, err error) {
	// After an error, number reads nothing more.
	number := func(limit int64) int64 {
		var b []byte
		for err == nil {
			var next byte
			if next, err = r.ReadByte(); err != nil {
				break
			}
			b = append(b, next)
			if v, n := writable.VInt(b); n > 0 && v >= 0 && v <= limit {
				return v
			} else if n > 0 {
				err = errors.New("a partition's header is damaged")
			}
		}
		return 0
	}
	name := make([]byte, number(MaxMapIDBytes))
	if err == nil {
		_, err = io.ReadFull(r, name)
	}
	h = Header{Map: string(name), StoredBytes: number(math.MaxInt64), RawBytes: number(math.MaxInt64), Reduce: int(number(MaxPartitions))}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return h, err
}
