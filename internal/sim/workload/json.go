package workload

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"go.yaml.in/yaml/v3"
)

// maxJSONValues bounds the keys and values in one job, which is held as a tree.
const maxJSONValues = 5_000_000

// jsonScanner turns valid JSON into the trees that YAML gives, so that one
// reader serves both. json.Decoder's tokens cost a call of Decode each, and a
// day's trace has millions.
type jsonScanner struct {
	rest   []byte
	line   int
	values int
}

// eachJSON reads the objects of a file, which follow one another with nothing
// between them. An array of them will do as well.
func (r *reader) eachJSON(text, what string, read func(*object)) {
	s := &jsonScanner{rest: blankAsides([]byte(text)), line: 1}
	for inArray := false; !r.stopped(); {
		switch next := s.peek(); {
		case len(s.rest) == 0 && !inArray:
			return
		case next == '[' && !inArray, next == ']' && inArray:
			s.take(1)
			inArray = !inArray
			continue
		}
		if err := json.NewDecoder(bytes.NewReader(s.rest)).Decode(new(json.RawMessage)); err != nil {
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
				s.line += bytes.Count(s.rest[:max(syntax.Offset-1, 0)], []byte{'\n'})
			} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
				err = errors.New("the file ends before what starts here is closed")
			}
			r.fail(s.line, "this is not JSON (%w): check the commas, brackets and double quotes", err)
			r.halted = true
			return
		}
		s.values = 0
		if n := s.tree(); s.values > maxJSONValues {
			r.overflow(n.Line, maxJSONValues, "keys and values in one object")
		} else if o := r.object(n, what); o != nil {
			read(o)
		}
	}
}

// peek skips spaces and separators, and returns the next byte, or 0 at the end.
func (s *jsonScanner) peek() byte {
	for i, b := range s.rest {
		switch b {
		case '\n':
			s.line++
		case ' ', '\t', '\r', ',', ':':
		default:
			s.rest = s.rest[i:]
			return b
		}
	}
	s.rest = nil
	return 0
}

func (s *jsonScanner) take(n int) (taken []byte) {
	taken, s.rest = s.rest[:n], s.rest[n:]
	return taken
}

// tree reads the next value, which must be valid.
func (s *jsonScanner) tree() *yaml.Node {
	first := s.peek()
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: s.line}
	switch s.values++; first {
	case '{', '[':
		if n.Kind = yaml.SequenceNode; first == '{' {
			n.Kind = yaml.MappingNode
		}
		for s.take(1); s.peek() != '}' && s.peek() != ']'; {
			if child := s.tree(); s.values <= maxJSONValues {
				n.Content = append(n.Content, child)
			}
		}
		s.take(1)
	case '"':
		quoted := s.take(closingQuote(s.rest) + 1)
		if bytes.IndexByte(quoted, '\\') < 0 || json.Unmarshal(quoted, &n.Value) != nil {
			n.Value = string(quoted[1 : len(quoted)-1])
		}
	default:
		end := bytes.IndexAny(s.rest, " \t\r\n,]}")
		if end < 0 {
			end = len(s.rest)
		}
		if word := s.take(end); first != 'n' { // null stays empty
			n.Value = string(word)
		}
	}
	return n
}

// closingQuote returns where the string that data starts with ends.
func closingQuote(data []byte) int {
	i := 1
	for ; i < len(data) && data[i] != '"'; i++ {
		if data[i] == '\\' {
			i++
		}
	}
	return i
}

// blankAsides overwrites with spaces what people add to JSON: comments, as in
// the examples of SLS's own manual, and commas that no item follows.
func blankAsides(data []byte) []byte {
	comma := -1
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case ' ', '\t', '\n':
			continue
		case '/':
			i += blankComment(data[i:])
			continue
		case ',':
			comma = i
			continue
		case '"':
			i += closingQuote(data[i:])
		case '}', ']':
			if comma >= 0 {
				data[comma] = ' '
			}
		}
		comma = -1
	}
	return data
}

// blankComment blanks the comment that data starts with, if any, and returns
// the place of its last byte.
func blankComment(data []byte) int {
	var end []byte
	switch {
	case bytes.HasPrefix(data, []byte("//")):
		end = []byte("\n")
	case bytes.HasPrefix(data, []byte("/*")):
		end = []byte("*/")
	default:
		return 0
	}
	if body, _, closed := bytes.Cut(data[2:], end); closed {
		data = data[:2+len(body)+len(end)]
	} else if len(end) > 1 {
		return len(data) - 1 // left as it is, for the parser to refuse
	}
	for i, b := range data {
		if b != '\n' {
			data[i] = ' '
		}
	}
	return len(data) - 1
}
