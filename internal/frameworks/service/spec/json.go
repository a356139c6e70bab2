package spec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

// findings gathers all that is wrong with a file, so that one try shows it all.
type findings struct {
	errors, warnings []string
}

func addOnce(list *[]string, finding string) {
	if !slices.Contains(*list, finding) { // what components inherit is read once for each
		*list = append(*list, finding)
	}
}

func (f *findings) err() error {
	const most = 20
	if len(f.errors) == 0 {
		return nil
	}
	return errors.New(strings.Join(f.errors[:min(len(f.errors), most)], "\n"))
}

// value is a place in a JSON document, which may hold nothing. As in Hadoop, null
// is nothing, and a number or a boolean may be written with quotes or without.
type value struct {
	*findings
	path string
	raw  json.RawMessage
}

// object is the fields of a value.
type object struct {
	value
	fields map[string]value
}

func parseJSON(data []byte) (value, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) {
		return value{}, errors.New("it is not in UTF-8: save it so")
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return value{}, errors.New("it is empty")
	}
	root := value{findings: &findings{}}
	err = json.Unmarshal(data, &root.raw)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(data[:max(syntax.Offset-1, 0)], []byte("\n"))
		err = fmt.Errorf("line %d: %w (JSON has no comments, and no comma before a closing bracket)", line, err)
	}
	return root, err
}

func (v value) fail(format string, args ...any) {
	addOnce(&v.errors, strings.TrimPrefix(v.path+": ", ": ")+fmt.Sprintf(format, args...))
}

func (v value) given() bool { return len(v.raw) > 0 && string(v.raw) != "null" }

// unsupported refuses a value unless it is empty or false.
func (v value) unsupported(why string) {
	var compact bytes.Buffer
	if v.given() && json.Compact(&compact, v.raw) == nil && !slices.Contains([]string{`""`, "[]", "{}", "false", `"false"`}, compact.String()) {
		v.fail("not supported: %s", why)
	}
}

// or returns v, or fallback if v holds nothing.
func (v value) or(fallback value) value {
	if !v.given() && fallback.given() {
		return fallback
	}
	return v
}

// entries reads an object with any keys.
func (v value) entries() object {
	o := object{v, map[string]value{}}
	if !v.given() {
		return o
	}
	d := json.NewDecoder(bytes.NewReader(v.raw))
	if opening, _ := d.Token(); opening != json.Delim('{') {
		v.fail("write an object, in { }")
		return o
	}
	for d.More() { // the document is known to be well formed
		token, _ := d.Token()
		key, _ := token.(string)
		field := o.get(key)
		if field.raw != nil {
			field.fail("it is given twice: remove one")
		}
		_ = d.Decode(&field.raw)
		o.fields[key] = field
	}
	return o
}

// object reads an object that may have only the known fields.
func (v value) object(known ...string) object {
	o := v.entries()
	for _, key := range o.keys() {
		if !slices.Contains(known, key) {
			o.get(key).fail("there is no such field%s", suggest(key, known))
		}
	}
	return o
}

func suggest(wrong string, right []string) string {
	if near := conf.Nearest(wrong, slices.Values(right)); near != "" {
		return fmt.Sprintf(": did you mean %s?", near)
	} else if len(right) == 0 {
		return ""
	}
	return ": there are " + strings.Join(right, ", ")
}

func (o object) keys() []string { return slices.Sorted(maps.Keys(o.fields)) }

func (o object) get(key string) value {
	if field, found := o.fields[key]; found {
		return field
	}
	return value{findings: o.findings, path: strings.TrimPrefix(o.path+"."+key, ".")}
}

// over returns o with those of base's fields that it lacks.
func (o object) over(base object) object {
	fields := maps.Clone(base.fields)
	maps.Copy(fields, o.fields)
	return object{o.value, fields}
}

func (o object) texts() map[string]string {
	texts := map[string]string{}
	for _, key := range o.keys() {
		texts[key] = o.get(key).text()
	}
	return texts
}

func (v value) list() (items []value) {
	var raws []json.RawMessage
	if v.given() && json.Unmarshal(v.raw, &raws) != nil {
		v.fail("write a list, in [ ]")
	}
	for i, raw := range raws {
		items = append(items, value{v.findings, fmt.Sprintf("%s[%d]", v.path, i), raw})
	}
	return items
}

func (v value) words() (words []string) {
	for _, item := range v.list() {
		words = append(words, item.word())
	}
	return words
}

func (v value) text() (text string) {
	switch {
	case !v.given() || json.Unmarshal(v.raw, &text) == nil:
	case v.raw[0] == '{' || v.raw[0] == '[':
		v.fail("write a text or a number")
	default:
		text = string(v.raw)
	}
	return text
}

// word is text in which the spaces around it mean nothing.
func (v value) word() string { return strings.TrimSpace(v.text()) }

// required is word where there must be one.
func (v value) required() string {
	word := v.word()
	if word == "" {
		v.fail("it is missing")
	}
	return word
}

func (v value) number(fallback, low, high int64) int64 {
	if !v.given() {
		return fallback
	}
	n, err := strconv.ParseInt(strings.TrimSuffix(v.word(), ".0"), 10, 64)
	if err != nil || n < low || n > high {
		v.fail("%s is not a whole number from %d to %d", v.raw, low, high)
		return fallback
	}
	return n
}

// choice returns one of the choices, in whatever case it was written, or the fallback.
func (v value) choice(fallback string, choices ...string) string {
	if !v.given() && fallback != "" {
		return fallback
	}
	word := v.required()
	if i := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(c, word) }); i >= 0 {
		return choices[i]
	} else if word != "" {
		v.fail("%s is not known%s", v.raw, suggest(word, choices))
	}
	return ""
}

func (v value) flag() bool { return v.choice("false", "true", "false") == "true" }
