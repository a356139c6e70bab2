package rest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"strconv"
	"strings"
)

// maxBodyBytes leaves room for the largest submission that the manager takes, in base64.
const maxBodyBytes = 4 << 20

func errXML(status int) error {
	return statusError{status, "this API speaks only JSON: use application/json in Accept and Content-Type"}
}

func wantsOnlyXML(r *http.Request) bool {
	accept := r.Header.Get("Accept")
	return strings.Contains(accept, "xml") && !strings.Contains(accept, "json") && !strings.Contains(accept, "/*")
}

// read ignores the fields that it does not know, as Hadoop does.
func read(w http.ResponseWriter, r *http.Request, into any) error {
	if strings.Contains(r.Header.Get("Content-Type"), "xml") {
		return errXML(http.StatusUnsupportedMediaType)
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return statusError{http.StatusRequestEntityTooLarge, fmt.Sprintf("a request's body may have at most %d bytes: ship large data as a file", maxBodyBytes)}
	}
	if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), into)
	}
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return BadRequest("in the request's body, %s cannot be %s: see %s", strings.TrimSuffix("the value of "+e.Field, " of "), e.Value, DescriptionPath)
	}
	if err != nil {
		return BadRequest("the request's body is not JSON: %v", err)
	}
	return nil
}

// Parse reads a part of a request's path.
func Parse[T any](r *http.Request, name string, parse func(string) (T, error)) (T, error) {
	value, err := parse(r.PathValue(name))
	if err != nil {
		return value, BadRequest("%v", err)
	}
	return value, nil
}

// Items gathers a list that may be given with commas, or by repeating its parameter.
func Items(query url.Values, names ...string) (list []string) {
	for _, name := range names {
		for item := range strings.SplitSeq(strings.Join(query[name], ","), ",") {
			if item = strings.TrimSpace(item); item != "" {
				list = append(list, item)
			}
		}
	}
	return list
}

// ParseItems is [Items] of things with a syntax.
func ParseItems[T any](query url.Values, parse func(string) (T, error), names ...string) (list []T, _ error) {
	for _, item := range Items(query, names...) {
		value, err := parse(item)
		if err != nil {
			return nil, BadRequest("%v", err)
		}
		list = append(list, value)
	}
	return list, nil
}

// Hadoop's manuals write requests loosely, and its servers take them so.

// List is an array, or its only element.
type List[T any] []T

// UnmarshalJSON implements [json.Unmarshaler].
func (l *List[T]) UnmarshalJSON(text []byte) error {
	if text[0] != '[' && string(text) != "null" {
		text = fmt.Appendf(nil, "[%s]", text)
	}
	return json.Unmarshal(text, (*[]T)(l))
}

// Loose is a number or a truth value, with or without quotes.
type Loose[T int32 | int64 | bool] struct {
	Value T
	Given bool
}

// UnmarshalJSON implements [json.Unmarshaler].
func (l *Loose[T]) UnmarshalJSON(text []byte) error {
	if inner, err := strconv.Unquote(string(text)); err == nil {
		text = []byte(inner)
	}
	if json.Unmarshal(text, &l.Value) != nil {
		return &json.UnmarshalTypeError{Value: fmt.Sprintf("%.40q", text), Type: reflect.TypeFor[T]()}
	}
	l.Given = string(text) != "null"
	return nil
}

// Map is how Hadoop writes a map.
type Map[K, V any] struct {
	Entry List[Entry[K, V]] `json:"entry"`
}

// Entry is a part of a [Map].
type Entry[K, V any] struct {
	Key   K `json:"key"`
	Value V `json:"value"`
}

// Add appends an entry.
func (m *Map[K, V]) Add(key K, value V) { m.Entry = append(m.Entry, Entry[K, V]{key, value}) }
