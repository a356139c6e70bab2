package conf

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	maxDepth    = 64 // of elements, across includes
	maxIncludes = 1000
	maxElements = 500_000
	maxEntities = 100
)

// Position is a place in a file. A value that was set by code has none.
type Position struct {
	File string
	Line int
}

// prefix starts a message about the place.
func (p Position) prefix() string {
	switch {
	case p.File == "":
		return ""
	case p.Line == 0:
		return p.File + ": "
	}
	return fmt.Sprintf("%s:%d: ", p.File, p.Line)
}

// Errorf returns an error that starts with the file and line.
func (p Position) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s%w", p.prefix(), fmt.Errorf(format, args...))
}

// Element is an XML element.
type Element struct {
	Position `json:"-"`
	Name     string            `json:"name"`
	Attrs    map[string]string `json:"attrs,omitempty"`
	Text     string            `json:"text,omitempty"` // directly within it, untrimmed
	Children []*Element        `json:"children,omitempty"`
}

// ReadXML returns a file's root element, with each XInclude replaced by the
// root of the file that it names. The error matches [fs.ErrNotExist] only if
// the file itself is missing.
func ReadXML(path string) (*Element, error) {
	return new(xmlReader).read(path, 0)
}

// xmlReader holds the budgets of one file and its includes.
type xmlReader struct {
	open                      []string // the chain of includes
	bytes, includes, elements int
}

func (r *xmlReader) read(path string, depth int) (*Element, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	root, err := r.parse(path, text, depth)
	if err != nil {
		return nil, err
	}
	r.open = append(r.open, path)
	defer func() { r.open = r.open[:len(r.open)-1] }()
	return root, r.resolve(root, depth+1)
}

func (r *xmlReader) parse(path, text string, depth int) (*Element, error) {
	type unclosed struct {
		element *Element
		text    []byte
	}
	document := &Element{Position: Position{File: path}}
	if err := r.spend(document.Position, len(text)); err != nil {
		return nil, err
	}
	stack := []unclosed{{element: document}}
	decoder := xml.NewDecoder(strings.NewReader(withoutDeclaration(text)))
	for {
		line, _ := decoder.InputPos()
		at, top := Position{File: path, Line: line}, &stack[len(stack)-1]
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, syntaxError(at, err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			if r.elements++; r.elements > maxElements || depth+len(stack) > maxDepth {
				return nil, at.Errorf("over the limit of %d elements, nested %d deep", maxElements, maxDepth)
			}
			e := newElement(at, token)
			top.element.Children = append(top.element.Children, e)
			stack = append(stack, unclosed{element: e})
		case xml.EndElement:
			top.element.Text = string(top.text)
			stack = stack[:len(stack)-1]
		case xml.CharData:
			top.text = append(top.text, token...)
		case xml.Directive:
			if decoder.Entity, err = r.entities(at, string(token), text); err != nil {
				return nil, err
			}
		}
	}
	switch roots := document.Children; len(roots) {
	case 0:
		return nil, document.Errorf("the file holds no XML: restore it, or remove it to use the defaults")
	case 1:
		return roots[0], nil
	default:
		return nil, roots[1].Errorf("<%s> comes after the end of <%s>: move it inside", roots[1].Name, roots[0].Name)
	}
}

func (r *xmlReader) spend(at Position, bytes int) error {
	if r.bytes += bytes; r.bytes > maxFileBytes {
		return at.Errorf("with its includes and entities, the file is over the limit of %d MiB", maxFileBytes>>20)
	}
	return nil
}

// withoutDeclaration drops <?xml ...?>, whose encoding no longer holds, and keeps the line numbers.
func withoutDeclaration(text string) string {
	declaration, rest, ok := strings.Cut(text, "?>")
	if !ok || !strings.HasPrefix(Trim(declaration), "<?xml") {
		return text
	}
	return strings.Repeat("\n", strings.Count(declaration, "\n")) + rest
}

func newElement(at Position, start xml.StartElement) *Element {
	e := &Element{Position: at, Name: start.Name.Local}
	for _, attr := range start.Attr {
		if attr.Name.Space != "" || attr.Name.Local == "xmlns" {
			continue
		}
		if e.Attrs == nil {
			e.Attrs = map[string]string{}
		}
		e.Attrs[attr.Name.Local] = attr.Value
	}
	return e
}

func syntaxError(at Position, err error) error {
	syntax, ok := errors.AsType[*xml.SyntaxError](err)
	if !ok {
		return at.Errorf("not well-formed XML: %w", err)
	}
	at.Line = syntax.Line
	remedy := ""
	switch {
	case strings.Contains(syntax.Msg, "entity"):
		remedy = ": write & as &amp;"
	case strings.Contains(syntax.Msg, "EOF"):
		remedy = ": the file is cut short, or a tag or comment is left open"
	case strings.Contains(syntax.Msg, "attribute"):
		remedy = `: put an attribute's value in straight quotes ("), and write < in text as &lt;`
	}
	return at.Errorf("not well-formed XML: %s%s", syntax.Msg, remedy)
}

// entities reads the entities that a DOCTYPE declares, and charges for their uses in text.
func (r *xmlReader) entities(at Position, doctype, text string) (map[string]string, error) {
	declared := regexp.MustCompile(`<!ENTITY\s+(\S+)\s+("[^"]*"|'[^']*'|SYSTEM|PUBLIC)`).FindAllStringSubmatch(doctype, maxEntities+1)
	entities := map[string]string{}
	for _, m := range declared {
		name, literal := m[1], m[2]
		if literal == "SYSTEM" || literal == "PUBLIC" || strings.ContainsAny(literal, "<&") {
			return nil, at.Errorf("the entity %q is not plain text: use <xi:include> or ${...} instead", name)
		}
		if r.includes++; len(declared) > maxEntities || r.includes > maxIncludes {
			return nil, at.Errorf("over the limit of %d entities", maxEntities)
		}
		entities[name] = literal[1 : len(literal)-1]
		if err := r.spend(at, len(literal)*strings.Count(text, "&"+name+";")); err != nil {
			return nil, err
		}
	}
	return entities, nil
}

// resolve replaces the includes beneath e.
func (r *xmlReader) resolve(e *Element, depth int) error {
	var children []*Element
	for _, child := range e.Children {
		if child.Name != "include" {
			if err := r.resolve(child, depth+1); err != nil {
				return err
			}
			children = append(children, child)
			continue
		}
		included, err := r.include(child, depth)
		if err != nil {
			return err
		}
		children = append(children, included...)
	}
	e.Children = children
	return nil
}

func (r *xmlReader) include(e *Element, depth int) ([]*Element, error) {
	href := Trim(e.Attrs["href"])
	path, err := localPath(href)
	if err != nil || href == "" || e.Attrs["parse"] == "text" {
		return nil, e.Errorf("cannot include %q: href must name a local XML file", href)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(e.File), path)
	}
	if slices.Contains(r.open, path) {
		return nil, e.Errorf("%q includes itself: remove this include", href)
	}
	if r.includes++; r.includes > maxIncludes {
		return nil, e.Errorf("over the limit of %d includes", maxIncludes)
	}
	root, err := r.read(path, depth)
	if !errors.Is(err, fs.ErrNotExist) {
		return []*Element{root}, err
	}
	for _, fallback := range e.Children {
		if fallback.Name == "fallback" {
			err := r.resolve(fallback, depth)
			return fallback.Children, err
		}
	}
	return nil, e.Errorf("the included file %s does not exist: create it, or add an <xi:fallback/>", path)
}
