package spec

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf16"

	"go.yaml.in/yaml/v3"

	"github.com/bobbin-cluster/bobbin/client"
)

// File is a file that is part of the service's definition, and is written anew for each instance.
type File struct {
	Name       string // in the working folder
	Format     Format
	Content    []byte            `json:",omitempty"` // of a Static or a Text
	Properties map[string]string `json:",omitempty"` // of the others
	Source     string            `json:",omitempty"` // where the rest is, until it is resolved
}

// Format is a type of file in a Yarnfile.
type Format string

// The formats.
const (
	Static     Format = "STATIC" // which has no references
	Text       Format = "TEMPLATE"
	HadoopXML  Format = "HADOOP_XML"
	XML        Format = "XML" // the same, but it has no source
	Properties Format = "PROPERTIES"
	JSON       Format = "JSON"
	YAML       Format = "YAML"
	archive    Format = "ARCHIVE" // which is always a download
)

// readFiles puts files where Hadoop does. Of two with one name, the component's own wins.
func (p *Program) readFiles(own, shared []value) {
	taken := map[string]bool{}
	for i, item := range slices.Concat(own, shared) {
		f := readFile(item)
		switch {
		case taken[f.Name] && i < len(own):
			item.fail("an earlier file is at %s already", f.Name)
		case taken[f.Name]:
		case f.Format == Static || f.Format == archive:
			p.Downloads = append(p.Downloads, Download{File: client.File{Name: f.Name, Unpack: f.Format == archive}, Source: f.Source})
		default:
			p.Files = append(p.Files, f)
		}
		taken[f.Name] = true
	}
}

func readFile(v value) File {
	o := v.object("type", "dest_file", "src_file", "properties", "visibility")
	o.get("visibility").choice("APPLICATION", "APPLICATION", "PRIVATE", "PUBLIC") // only a hint for the nodes' caches
	f := File{
		Format: Format(o.get("type").choice("", "STATIC", "ARCHIVE", "TEMPLATE", "HADOOP_XML", "XML", "PROPERTIES", "JSON", "YAML")),
		Name:   o.get("dest_file").word(), Source: o.get("src_file").word(), Properties: o.get("properties").entries().texts(),
	}
	folder := "conf"
	switch content, inline := f.Properties["content"]; f.Format {
	case Static, archive:
		if folder = ""; o.get("src_file").required() != "" && f.Name == "" {
			f.Name = path.Base(f.Source)
		}
	case Text:
		if inline == (f.Source != "") {
			v.fail(`a TEMPLATE has either a src_file or the property "content"`)
		}
		f.Content, f.Properties = []byte(content), nil
	case HadoopXML, "": // a mistaken type has been reported
	default:
		o.get("src_file").unsupported("this type is made from its properties alone; use TEMPLATE")
	}
	if base := path.Base(f.Name); path.IsAbs(f.Name) || base == "." || base == ".." {
		o.get("dest_file").fail("give the file a plain name: there is no Docker to mount it at a path")
	}
	f.Name = path.Join(folder, path.Base(f.Name))
	return f
}

func (p *Program) readArtifact(v value) {
	if !v.given() {
		return
	}
	o := v.object("id", "type", "uri")
	switch kind := o.get("type").choice("DOCKER", "TARBALL", "ARCHIVE", "DOCKER", "SERVICE"); kind {
	case "DOCKER":
		o.get("type").fail("not supported: DOCKER, which is also the default; Bobbin runs programs from a TARBALL, or from the nodes' own disks")
	case "SERVICE":
		o.get("type").fail("not supported: SERVICE; copy that service's components into this file")
	default:
		p.Downloads = append(p.Downloads, Download{File: client.File{Name: "lib", Unpack: true}, Source: o.get("id").required()})
	}
}

// Fetch looks up a file that a Yarnfile names. It returns how nodes can get it, and
// its content too unless that is more than maxBytes.
type Fetch func(source string, maxBytes int64) (found Download, content []byte, err error)

// Resolve reads the files that become part of the definition, and locates the others.
// A small STATIC file is taken in, so that going back to a version brings back its scripts.
func (s *Service) Resolve(fetch Fetch) error {
	for i := range s.Components {
		if err := s.Components[i].resolve(fetch); err != nil {
			return fmt.Errorf("component %s: %w", s.Components[i].Name, err)
		}
	}
	return s.Check()
}

func (p *Program) resolve(fetch Fetch) error {
	const maxTemplateBytes, maxStaticBytes = 128 << 10, 16 << 10
	for i := range p.Files {
		if f := &p.Files[i]; f.Source != "" {
			_, content, err := fetch(f.Source, maxTemplateBytes)
			if err == nil && content == nil {
				err = fmt.Errorf("a template is a file of up to %d KiB", maxTemplateBytes>>10)
			}
			if err == nil {
				err = f.absorb(bytes.TrimPrefix(content, []byte("\ufeff")))
			}
			if err != nil {
				return fmt.Errorf("%s: %w", f.Source, err)
			}
			f.Source = ""
		}
	}
	var large []Download
	for _, d := range p.Downloads {
		found, content, err := fetch(d.Source, maxStaticBytes)
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", d.Source, err)
		case content != nil && !d.Unpack:
			p.Files = append(p.Files, File{Name: d.Name, Format: Static, Content: content})
		default:
			found.Name, found.Unpack = d.Name, d.Unpack
			large = append(large, found)
		}
	}
	p.Downloads = large
	return nil
}

type xmlFile struct {
	XMLName    xml.Name      `xml:"configuration"`
	Properties []xmlProperty `xml:"property"`
}

type xmlProperty struct {
	Name  string `xml:"name"`
	Value string `xml:"value"`
}

func (f *File) absorb(content []byte) error {
	if f.Format == Text {
		f.Content = content
		return nil
	}
	var parsed xmlFile
	err := xml.Unmarshal(content, &parsed)
	merged := map[string]string{}
	for _, p := range parsed.Properties {
		merged[strings.TrimSpace(p.Name)] = p.Value
	}
	maps.Copy(merged, f.Properties)
	f.Properties = merged
	return err
}

// Render returns a file's content for an instance.
func (f File) Render(values Values) ([]byte, error) {
	properties := map[string]string{}
	var sorted xmlFile
	for _, name := range slices.Sorted(maps.Keys(f.Properties)) {
		properties[name] = values.Expand(f.Properties[name])
		sorted.Properties = append(sorted.Properties, xmlProperty{name, properties[name]})
	}
	switch f.Format {
	case Static:
		return f.Content, nil
	case Text:
		return []byte(values.Expand(string(f.Content))), nil
	case HadoopXML, XML:
		encoded, err := xml.MarshalIndent(sorted, "", "  ")
		return fmt.Appendf(nil, "%s%s\n", xml.Header, encoded), err
	case JSON:
		return json.MarshalIndent(properties, "", "  ")
	case YAML:
		return yaml.Marshal(properties)
	case Properties:
		var lines []byte
		for _, p := range sorted.Properties {
			lines = fmt.Appendf(lines, "%s=%s\n", escapeProperty(p.Name, " =:#!"), escapeProperty(p.Value, ""))
		}
		return lines, nil
	default:
		return nil, errors.New("this version of bobbin cannot write a file of type " + string(f.Format))
	}
}

// escapeProperty writes text as java.util.Properties reads it.
func escapeProperty(text, special string) string {
	var b strings.Builder
	for i, unit := range utf16.Encode([]rune(text)) {
		switch r := rune(unit); {
		case r < ' ' || r > '~':
			fmt.Fprintf(&b, `\u%04x`, r)
		case r == '\\' || r == ' ' && i == 0 || strings.ContainsRune(special, r):
			b.WriteString(`\` + string(r))
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}
