package workload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"go.yaml.in/yaml/v3"
)

const maxJSONDepth = 32

// jsonStream turns JSON into the trees that YAML gives, so that one reader serves both.
type jsonStream struct {
	*json.Decoder
	data         []byte
	line, offset int // how far lines have been counted
}

// eachJSON reads the objects of a file, which follow one another with nothing
// between them. An array of them will do as well.
func (r *reader) eachJSON(text, what string, read func(*object)) {
	data := blankAsides([]byte(text))
	s := &jsonStream{Decoder: json.NewDecoder(bytes.NewReader(data)), data: data, line: 1}
	s.UseNumber()
	for inArray := false; !r.stopped(); {
		token, err := s.Token()
		switch {
		case errors.Is(err, io.EOF) && !inArray:
			return
		case token == json.Delim('[') && !inArray, token == json.Delim(']'):
			inArray = !inArray
			continue
		}
		var n *yaml.Node
		if err == nil {
			n, err = s.tree(token, 0)
		}
		if err != nil {
			if errors.Is(err, io.EOF) {
				err = errors.New("the file ends too soon")
			}
			r.fail(s.lineNow(), "this is not JSON (%w): check the commas, brackets and double quotes", err)
			r.halted = true
		} else if o := r.object(n, what); o != nil {
			read(o)
		}
	}
}

func (s *jsonStream) lineNow() int {
	offset := int(s.InputOffset())
	s.line += bytes.Count(s.data[s.offset:offset], []byte{'\n'})
	s.offset = offset
	return s.line
}

// tree reads the rest of the value that starts with token.
func (s *jsonStream) tree(token json.Token, depth int) (*yaml.Node, error) {
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: s.lineNow()}
	switch token := token.(type) {
	case string:
		n.Value = token
	case json.Number:
		n.Value = string(token)
	case bool:
		n.Value = strconv.FormatBool(token)
	case json.Delim:
		if depth == maxJSONDepth {
			return nil, fmt.Errorf("it is nested more than %d deep", maxJSONDepth)
		}
		if n.Kind = yaml.SequenceNode; token == '{' {
			n.Kind = yaml.MappingNode
		}
		for {
			next, err := s.Token()
			if err != nil || next == json.Delim('}') || next == json.Delim(']') {
				return n, err
			}
			child, err := s.tree(next, depth+1)
			if err != nil {
				return nil, err
			}
			n.Content = append(n.Content, child)
		}
	}
	return n, nil
}

// blankAsides overwrites with spaces what people add to JSON: comments, as in
// the examples of SLS's own manual, and commas that no item follows.
func blankAsides(data []byte) []byte {
	depth, comma := 0, -1
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case ' ', '\t', '\n':
			continue
		case '/':
			i += blankComment(data[i:])
			continue
		case ',':
			if comma = i; depth == 0 {
				data[i] = ' '
			}
			continue
		case '"':
			for i++; i < len(data) && data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; comma >= 0 {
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
