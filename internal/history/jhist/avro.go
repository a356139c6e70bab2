package jhist

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// maxDepth bounds the nesting of a value, since a file brings its own schema and
// that may be recursive. Hadoop's nests eight deep.
const maxDepth = 32

// schema is an Avro type. Only what history files use is understood.
type schema struct {
	Type   string // or the name of one that is defined elsewhere
	Name   string
	Fields []struct {
		Name string
		Type schema
	}
	Symbols       []string
	Items, Values *schema
	branches      []schema
}

func (s *schema) UnmarshalJSON(text []byte) error {
	type object schema
	switch text[0] {
	case '"':
		return json.Unmarshal(text, &s.Type)
	case '[':
		s.Type = "union"
		return json.Unmarshal(text, &s.branches)
	}
	return json.Unmarshal(text, (*object)(s))
}

// transcoder rewrites values from Avro's binary encoding in its JSON encoding, so
// that both kinds of file are read by the same code. It holds one value at a time,
// which the libraries for Avro do not promise for a schema from a stranger.
type transcoder struct {
	in    *bufio.Reader
	root  schema
	named map[string]*schema

	out []byte
	err error // the first; nothing is read after it
}

func newTranscoder(schemaText []byte, in *bufio.Reader) (*transcoder, error) {
	t := &transcoder{in: in, named: map[string]*schema{}}
	if err := json.Unmarshal(schemaText, &t.root); err != nil {
		return nil, fmt.Errorf("its schema is damaged: %w", err)
	}
	t.define(&t.root)
	return t, nil
}

// define notes the types that have names. All of Hadoop's share one namespace.
func (t *transcoder) define(s *schema) {
	if s == nil {
		return
	}
	if s.Name != "" {
		t.named[lastPart(s.Name)] = s
	}
	for i := range s.Fields {
		t.define(&s.Fields[i].Type)
	}
	for i := range s.branches {
		t.define(&s.branches[i])
	}
	t.define(s.Items)
	t.define(s.Values)
}

func lastPart(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// next returns a value that is good until the next call, or io.EOF after the last.
func (t *transcoder) next() ([]byte, error) {
	if _, err := t.in.Peek(1); err != nil {
		return nil, err
	}
	t.out = t.out[:0]
	if t.value(&t.root, 0); errors.Is(t.err, io.EOF) {
		t.err = io.ErrUnexpectedEOF
	}
	return t.out, t.err
}

// value always writes something or fails, so maxEventBytes bounds its time too.
func (t *transcoder) value(s *schema, depth int) {
	if t.err == nil && (s == nil || depth > maxDepth || len(t.out) > maxEventBytes) {
		t.err = errEvent
	}
	if t.err != nil {
		return
	}
	switch s.Type {
	case "null":
		t.write("null")
	case "boolean":
		t.out = strconv.AppendBool(t.out, t.long() != 0)
	case "int", "long":
		t.out = strconv.AppendInt(t.out, t.long(), 10)
	case "string":
		t.quote(t.text())
	case "enum":
		if i := t.below(len(s.Symbols)); t.err == nil {
			t.quote(s.Symbols[i])
		}
	case "union":
		if i := t.below(len(s.branches)); t.err == nil {
			t.branch(&s.branches[i], depth)
		}
	case "record":
		t.write("{")
		for i := range s.Fields {
			t.member(s.Fields[i].Name, &s.Fields[i].Type, depth)
		}
		t.end('}')
	case "array":
		t.write("[")
		t.blocks(func() { t.value(s.Items, depth+1); t.write(",") })
		t.end(']')
	case "map":
		t.write("{")
		t.blocks(func() { t.member(t.text(), s.Values, depth) })
		t.end('}')
	default:
		t.value(t.named[lastPart(s.Type)], depth+1)
	}
}

// branch wraps a union's value in an object. Avro has a record's full name for the key, which nothing here needs.
func (t *transcoder) branch(s *schema, depth int) {
	if s.Type == "null" {
		t.write("null")
		return
	}
	t.write("{")
	t.member(s.Type, s, depth)
	t.end('}')
}

func (t *transcoder) member(name string, s *schema, depth int) {
	if t.err == nil {
		t.quote(name)
		t.write(":")
		t.value(s, depth+1)
		t.write(",")
	}
}

func (t *transcoder) blocks(item func()) {
	for count := t.long(); count != 0 && t.err == nil; count = t.long() {
		if count < 0 {
			count = -count
			t.long() // the block's size
		}
		for ; count > 0 && t.err == nil; count-- {
			item()
		}
	}
}

func (t *transcoder) long() (v int64) {
	if t.err == nil {
		v, t.err = binary.ReadVarint(t.in)
	}
	return v
}

func (t *transcoder) below(limit int) int {
	v := t.long()
	if t.err == nil && (v < 0 || v >= int64(limit)) {
		t.err = errEvent
	}
	if t.err != nil {
		return 0
	}
	return int(v)
}

func (t *transcoder) text() string {
	b := make([]byte, t.below(maxEventBytes))
	if t.err == nil {
		_, t.err = io.ReadFull(t.in, b)
	}
	return string(b)
}

func (t *transcoder) write(s string) { t.out = append(t.out, s...) }

func (t *transcoder) quote(s string) {
	quoted, _ := json.Marshal(s) // any string will do
	t.out = append(t.out, quoted...)
}

// end closes an object or an array, in place of its last comma.
func (t *transcoder) end(bracket byte) {
	if last := len(t.out) - 1; t.out[last] == ',' {
		t.out = t.out[:last]
	}
	t.out = append(t.out, bracket)
}
