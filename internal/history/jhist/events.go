package jhist

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
)

const (
	maxSchemaBytes = 64 << 10
	maxEventBytes  = 4 << 20 // as JSON
)

var errEvent = fmt.Errorf("an event is damaged, or larger than %d MB", maxEventBytes>>20)

// event holds the fields that we read, of every type of event.
type event struct {
	Type string `json:"-"`

	JobName, UserName                             string
	SubmitTime, LaunchTime, StartTime, FinishTime int64
	TotalMaps, TotalReduces                       int
	FinishedMaps, FinishedReduces                 int
	Uberized                                      bool
	JobStatus                                     string
	Diagnostics                                   struct{ String string }
	TotalCounters                                 struct{ Groups []CounterGroup }

	ContainerID, NodeManagerHost         string
	NodeManagerPort, NodeManagerHTTPPort int32

	AttemptID, Hostname, Error string
	Port                       int32
}

// events yields a file's events, until its end or an error. A file is a line that
// names its encoding, a line of schema, and then one Avro value after another.
func events(r io.Reader) iter.Seq2[event, error] {
	return func(yield func(event, error) bool) {
		next, err := open(bufio.NewReader(r))
		for err == nil {
			var text []byte
			if text, err = next(); errors.Is(err, io.EOF) {
				return
			}
			var e event
			if err == nil {
				e, err = decodeEvent(text)
			}
			if err == nil && !yield(e, nil) {
				return
			}
		}
		yield(event{}, err)
	}
}

// open returns a function that gives each event as JSON.
func open(in *bufio.Reader) (next func() ([]byte, error), err error) {
	errHead := errors.New("it is not a job history file")
	encoding, err := readLine(in, len("Avro-Binary\r\n"))
	var schema []byte
	if err == nil {
		schema, err = readLine(in, maxSchemaBytes)
	}
	switch {
	case errors.Is(err, io.EOF) || errors.Is(err, errEvent):
		return nil, errHead
	case err != nil:
		return nil, err
	case string(encoding) == "Avro-Json":
		return func() ([]byte, error) { return readLine(in, maxEventBytes) }, nil
	case string(encoding) == "Avro-Binary":
		t, err := newTranscoder(schema, in)
		return t.next, err
	}
	return nil, errHead
}

// readLine returns the next line that is not blank.
func readLine(in *bufio.Reader, maxBytes int) ([]byte, error) {
	var line []byte
	for {
		part, err := in.ReadSlice('\n')
		line = append(line, part...)
		switch text := bytes.TrimSpace(line); {
		case len(line) > maxBytes:
			return nil, errEvent
		case errors.Is(err, bufio.ErrBufferFull):
		case len(text) > 0 && (err == nil || errors.Is(err, io.EOF)):
			return text, nil
		case err != nil:
			return nil, err
		}
	}
}

func decodeEvent(text []byte) (event, error) {
	var wrapper struct {
		Type  string
		Event map[string]event // one, under the name of its record
	}
	if err := json.Unmarshal(text, &wrapper); err != nil {
		return event{}, fmt.Errorf("an event is damaged: %w", err)
	}
	for _, e := range wrapper.Event {
		e.Type = wrapper.Type
		return e, nil
	}
	return event{}, errEvent
}
