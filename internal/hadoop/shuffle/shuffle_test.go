package shuffle

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

var job = JobID{Cluster: 1700000000000, Seq: 7}

func TestIDs(t *testing.T) {
	got := []string{job.String(), job.Task(Map, 3), job.Attempt(Reduce, 1234567, 1000)}
	if want := []string{"job_1700000000000_0007", "task_1700000000000_0007_m_000003", "attempt_1700000000000_0007_r_1234567_1000"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if parsed, err := ParseJobID(job.String()); parsed != job || err != nil {
		t.Errorf("got %v, %v", parsed, err)
	}
	for _, bad := range []string{"", "1_0007", "job_1", "job_1_2/..", "application_1_2"} {
		if _, err := ParseJobID(bad); err == nil {
			t.Errorf("%q passes for a job's id", bad)
		}
	}
}

func TestServiceDataAndMetadata(t *testing.T) {
	data := ServiceData(JobID{Cluster: 1, Seq: 2}, []byte("key"))
	if want := "\x0b\x0ajob_1_0002\x03key\x0dmapreduce.job\x0ajob_1_0002"; string(data) != want {
		t.Errorf("got %q, want %q", data, want)
	}
	for n := range len(data) + 1 {
		if secret, err := Secret(data[:n]); (err == nil) != (n >= 16) || err == nil && string(secret) != "key" {
			t.Errorf("in the first %d bytes: %q, %v", n, secret, err)
		}
	}
	if port, err := Port(Metadata(13562)); port != 13562 || err != nil {
		t.Errorf("got %d, %v", port, err)
	}
	for _, bad := range []string{"", "\x00\x00\x00\x00", "\xff\xff\xff\xff", "\x00\x00\x01"} {
		if _, err := Port([]byte(bad)); err == nil {
			t.Errorf("%q passes for a port", bad)
		}
	}
}

func TestAnyDamageToAnIndexIsNoticed(t *testing.T) {
	index := []Segment{{0, 2, 6}, {6, 1 << 40, 300}}
	var file bytes.Buffer
	if err := WriteIndex(&file, index); err != nil {
		t.Fatal(err)
	}
	if got := hex.EncodeToString(file.Bytes()[24:48]); got != "0000000000000006"+"0000010000000000"+"000000000000012c" {
		t.Errorf("the second segment is %s", got)
	}
	if got, err := ReadIndex(bytes.NewReader(file.Bytes())); !slices.Equal(got, index) || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
	for i := range file.Len() {
		flipped := bytes.Clone(file.Bytes())
		flipped[i] ^= 1
		if _, err := ReadIndex(bytes.NewReader(flipped)); err == nil {
			t.Errorf("a change to byte %d went unnoticed", i)
		}
		// Eight zeros are the index of no partitions.
		if got, _ := ReadIndex(bytes.NewReader(file.Bytes()[:i])); len(got) > 0 {
			t.Errorf("a cut after %d bytes went unnoticed", i)
		}
	}
}

func TestClientTrustsOnlyAWholeSignedAnswer(t *testing.T) {
	secret := []byte("key")
	good := string(Header{Map: "m", StoredBytes: 4, RawBytes: 9, Reduce: 1}.Append(nil)) + "data"
	for want, answer := range map[string]struct{ key, body string }{
		"":               {"key", good},
		"not signed":     {"other", good},
		"unexpected EOF": {"key", good[:len(good)-1]},
		`got 1 of "x"`:   {"key", strings.Replace(good, "m", "x", 1)},
		"damaged":        {"key", "\xff"},
	} {
		node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			SetVersion(w.Header())
			w.Header().Set(ReplyHash, Sign([]byte(answer.key), r.Header.Get(URLHash)))
			_, _ = io.WriteString(w, answer.body)
		}))
		var all error
		for out, err := range NewClient(job, secret).Fetch(t.Context(), node.Listener.Addr().String(), 1, []string{"m"}) {
			if err == nil {
				_, err = io.ReadAll(out)
			}
			all = errors.Join(all, err)
		}
		if (all == nil) != (want == "") || all != nil && !strings.Contains(all.Error(), want) {
			t.Errorf("got %v, want %q", all, want)
		}
		node.Close()
	}
}

func FuzzFormats(f *testing.F) {
	f.Add(Header{Map: "m", StoredBytes: 1 << 40, RawBytes: 200, Reduce: 1}.Append(nil))
	f.Add(ServiceData(job, []byte("key")))
	f.Add(make([]byte, checksumBytes))
	f.Fuzz(func(t *testing.T, b []byte) {
		if h, err := readHeader(bufio.NewReader(bytes.NewReader(b))); err == nil {
			if again, err := readHeader(bufio.NewReader(bytes.NewReader(h.Append(nil)))); again != h || err != nil {
				t.Errorf("%v came back as %v, %v", h, again, err)
			}
		}
		if secret, err := Secret(b); err == nil && !bytes.Contains(b, secret) {
			t.Errorf("%q is not in %q", secret, b)
		}
		if index, err := ReadIndex(bytes.NewReader(b)); err == nil {
			var again bytes.Buffer
			if err := WriteIndex(&again, index); err != nil || !bytes.Equal(again.Bytes(), b) {
				t.Errorf("%v came back as %x, %v", index, again.Bytes(), err)
			}
		}
	})
}
