package web_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math"
	"net/http"
	"os"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/web/clusterapi"
	"github.com/bobbin-cluster/bobbin/internal/web/nodeapi"
	"github.com/bobbin-cluster/bobbin/internal/web/rest"
)

var update = flag.Bool("update", false, "rewrite rest/openapi.json from the routes")

// TestDescription holds the file to the routes and their types. The other tests hold the daemons' answers to the file.
func TestDescription(t *testing.T) {
	const file = "rest/openapi.json"
	want := describe(slices.Concat(clusterapi.InfoRoutes(nil), clusterapi.Routes(nil), nodeapi.Node{}.Routes()))
	if *update {
		must(t, os.WriteFile(file, want, 0o644))
	}
	if got, err := os.ReadFile(file); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s does not describe the routes: run go test ./internal/web -run TestDescription -update", file)
	}
}

type document struct {
	Paths      map[string]map[string]operation `json:"paths"`
	Components struct {
		Schemas map[string]*schema `json:"schemas"`
	} `json:"components"`
}

type operation struct {
	Summary    string             `json:"summary"`
	Tags       []string           `json:"tags"`
	Parameters []parameter        `json:"parameters,omitempty"`
	Request    *message           `json:"requestBody,omitempty"`
	Responses  map[string]message `json:"responses"`
}

type parameter struct {
	Name     string  `json:"name"`
	In       string  `json:"in"`
	Required bool    `json:"required,omitempty"`
	Schema   *schema `json:"schema"`
}

type message struct {
	Description string           `json:"description,omitempty"`
	Content     map[string]media `json:"content,omitempty"`
}

type media struct {
	Schema *schema `json:"schema"`
}

type schema struct {
	Ref        string             `json:"$ref,omitempty"`
	Type       string             `json:"type,omitempty"`
	Format     string             `json:"format,omitempty"`
	OneOf      []*schema          `json:"oneOf,omitempty"`
	Items      *schema            `json:"items,omitempty"`
	Properties map[string]*schema `json:"properties,omitempty"`
	Required   []string           `json:"required,omitempty"`
}

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

func describe(routes []rest.Route) []byte {
	d := document{Paths: map[string]map[string]operation{}}
	d.Components.Schemas = map[string]*schema{}
	text := &schema{Type: "string"}
	body := func(description string, t reflect.Type, answer bool) message {
		return message{description, map[string]media{"application/json": {d.schemaOf(t, answer)}}}
	}
	for _, r := range routes {
		at := strings.Replace(r.Path, "...", "", 1)
		op := operation{Summary: r.Summary, Tags: strings.Split(at, "/")[3:4], Responses: map[string]message{"default": body("An error", reflect.TypeFor[rest.Failure](), true)}}
		for _, name := range pathParameter.FindAllStringSubmatch(at, -1) {
			op.Parameters = append(op.Parameters, parameter{name[1], "path", true, text})
		}
		for _, name := range r.Query {
			op.Parameters = append(op.Parameters, parameter{name, "query", false, text})
		}
		if r.Request != reflect.TypeFor[rest.None]() {
			op.Request = new(body("", r.Request, false))
		}
		switch r.Answer {
		case reflect.TypeFor[rest.None]():
			op.Responses["200"] = message{Description: "Done"}
		case reflect.TypeFor[rest.Accepted]():
			op.Responses["202"] = message{Description: "Stored; see the Location header"}
		case reflect.TypeFor[rest.Text]():
			op.Responses["200"] = message{"OK", map[string]media{"text/plain": {text}}}
		default:
			op.Responses["200"] = body("OK", r.Answer, true)
		}
		if d.Paths[at] == nil {
			d.Paths[at] = map[string]operation{}
		}
		d.Paths[at][strings.ToLower(r.Method)] = op
	}
	return fmt.Appendf(nil, `{
"openapi": "3.0.3",
"info": {"title": "Bobbin: YARN's REST API", "version": "1", "description": "The manager serves the paths tagged cluster, and each node those tagged node."},
"security": [{}, {"token": []}],
"paths": {%s},
"components": {
"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
"schemas": {%s}
}
}
`, lines(d.Paths), lines(d.Components.Schemas))
}

// lines writes an object's members one to a line, which keeps a change easy to read.
func lines[V any](members map[string]V) string {
	var all []string
	for _, name := range slices.Sorted(maps.Keys(members)) {
		text, _ := json.Marshal(members[name]) // these types always can be
		all = append(all, fmt.Sprintf("\n  %q: %s", name, text))
	}
	return strings.Join(all, ",") + "\n"
}

// schemaOf requires no field of a request.
func (d document) schemaOf(t reflect.Type, answer bool) *schema {
	switch t.Kind() {
	case reflect.Pointer:
		return d.schemaOf(t.Elem(), answer)
	case reflect.Slice:
		return &schema{Type: "array", Items: d.schemaOf(t.Elem(), answer)}
	case reflect.String:
		return &schema{Type: "string"}
	case reflect.Bool:
		return &schema{Type: "boolean"}
	case reflect.Float32, reflect.Float64:
		return &schema{Type: "number"}
	case reflect.Struct:
	default:
		return &schema{Type: "integer", Format: fmt.Sprint("int", max(t.Bits(), 32))}
	}
	s := &schema{Type: "object", Properties: map[string]*schema{}}
	switch {
	case strings.HasPrefix(t.Name(), "Loose["):
		return d.schemaOf(t.Field(0).Type, answer)
	case t.Implements(reflect.TypeFor[json.Marshaler]()):
		s = &schema{}
		for field := range t.Fields() {
			s.OneOf = append(s.OneOf, d.schemaOf(field.Type, answer))
		}
		return s
	case t.Name() == "" || strings.Contains(t.Name(), "["):
		d.addFields(s, t, answer, answer)
		return s
	}
	name := strings.TrimSuffix(path.Base(t.PkgPath()), "api") + "." + t.Name()
	if !answer && strings.HasSuffix(name, "Body") || !answer && strings.HasSuffix(name, "Info") {
		name += "Request"
	}
	if d.Components.Schemas[name] == nil {
		d.Components.Schemas[name] = s
		d.addFields(s, t, answer, answer)
	}
	return &schema{Ref: "#/components/schemas/" + name}
}

func (d document) addFields(s *schema, t reflect.Type, answer, required bool) {
	for field := range t.Fields() {
		name, option, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && field.Type.Kind() == reflect.Pointer:
			d.addFields(s, field.Type.Elem(), answer, false)
			continue
		case field.Anonymous:
			d.addFields(s, field.Type, answer, required)
			continue
		case name == "":
			name = field.Name
		}
		if s.Properties[name] = d.schemaOf(field.Type, answer); required && option == "" {
			s.Required = append(s.Required, name)
		}
	}
}

// contract is the description that a daemon serves, and the operations that have succeeded.
type contract struct {
	document
	used map[string]bool
}

func (c *contract) check(r *http.Request, a answer) error {
	wanted := c.Paths[cluster]["get"].Responses["default"]
	if a.status < http.StatusBadRequest {
		mux := http.NewServeMux()
		for _, name := range c.operations() {
			mux.Handle(name, http.NotFoundHandler())
		}
		plain := r.Clone(r.Context())
		plain.URL.Path = strings.TrimSuffix(r.URL.Path, "/")
		_, name := mux.Handler(plain)
		method, at, _ := strings.Cut(name, " ")
		var described bool
		if wanted, described = c.Paths[at][strings.ToLower(method)].Responses[strconv.Itoa(a.status)]; !described {
			return fmt.Errorf("it has no such operation with the status %d", a.status)
		}
		c.used[name] = true
	}
	kind, _, _ := strings.Cut(a.header.Get("Content-Type"), ";")
	content, described := wanted.Content[kind]
	switch {
	case !described && (a.body != "" || wanted.Content != nil):
		return fmt.Errorf("the answer's type is %q", kind)
	case kind != "application/json":
		return nil
	}
	var value any
	if err := json.Unmarshal([]byte(a.body), &value); err != nil {
		return err
	}
	return c.fits(value, content.Schema)
}

func (c *contract) operations() (names []string) {
	for at, methods := range c.Paths {
		for method := range methods {
			names = append(names, strings.ToUpper(method)+" "+at)
		}
	}
	return names
}

// fits is stricter than JSON Schema: it allows no field that is not described.
func (c *contract) fits(value any, s *schema) error {
	switch {
	case s == nil:
		return fmt.Errorf("%v is not described", value)
	case s.Ref != "":
		return c.fits(value, c.Components.Schemas[path.Base(s.Ref)])
	case s.OneOf != nil:
		if fitting := slices.DeleteFunc(slices.Clone(s.OneOf), func(s *schema) bool { return c.fits(value, s) != nil }); len(fitting) != 1 {
			return fmt.Errorf("%d of the alternatives fit %v", len(fitting), value)
		}
		return nil
	}
	var kind string
	switch value := value.(type) {
	case string:
		kind = "string"
	case bool:
		kind = "boolean"
	case float64:
		if kind = "number"; s.Type == "integer" && value == math.Trunc(value) {
			kind = s.Type
		}
	case []any:
		kind = "array"
		for _, item := range value {
			if err := c.fits(item, s.Items); err != nil {
				return err
			}
		}
	case map[string]any:
		kind = "object"
		for _, name := range append(slices.Collect(maps.Keys(value)), s.Required...) {
			if err := c.fits(value[name], s.Properties[name]); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	if kind != s.Type {
		return fmt.Errorf("%v is no %s", value, s.Type)
	}
	return nil
}
