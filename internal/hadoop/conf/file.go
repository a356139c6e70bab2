package conf

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

const mapredSite = "mapred-site.xml"

// renamed maps the deprecated keys that Hadoop still honours to their successors.
var renamed = map[string]string{
	"fs.default.name":                                       "fs.defaultFS",
	"topology.node.switch.mapping.impl":                     "net.topology.node.switch.mapping.impl",
	"topology.script.file.name":                             "net.topology.script.file.name",
	"topology.script.number.args":                           "net.topology.script.number.args",
	"yarn.client.max-nodemanagers-proxies":                  "yarn.client.max-cached-nodemanagers-proxies",
	"yarn.resourcemanager.display.per-user-apps":            "yarn.webapp.filter-entity-list-by-user",
	"yarn.resourcemanager.system-metrics-publisher.enabled": "yarn.system-metrics-publisher.enabled",
}

// AddFile reads a file of properties, which override those that are not final.
// If the file cannot be read, c stays as it was.
func (c *Config) AddFile(path string) error {
	root, err := ReadXML(path)
	if err != nil {
		return err
	}
	if root.Name != "configuration" {
		return root.Errorf("the file starts with <%s>: its properties belong inside <configuration>", root.Name)
	}
	c.addElement(root)
	return nil
}

func (c *Config) addElement(e *Element) {
	switch e.Name {
	case "property":
		c.addProperty(e)
		return
	case "configuration":
	default:
		c.Warn(e.Position, "<"+e.Name+">", "has no effect here: <configuration> holds <property> elements, each with a <name> and a <value>")
	}
	// Hadoop finds properties at any depth.
	for _, child := range e.Children {
		if e.Name == "configuration" || child.Name == "property" {
			c.addElement(child)
		}
	}
}

func (c *Config) addProperty(e *Element) {
	p := Property{Key: Trim(e.Attrs["name"]), Value: e.Attrs["value"], Final: Trim(e.Attrs["final"]) == "true", Position: e.Position}
	for _, child := range e.Children {
		switch child.Name {
		case "name":
			if p.Key != "" && p.Key != Trim(child.Text) {
				c.Warn(p.Position, p.Key, "has no effect, since a second <name> follows: give each key a <property> of its own")
			}
			p.Key, p.Position = Trim(child.Text), child.Position
		case "value":
			p.Value = child.Text
		case "final":
			p.Final = Trim(child.Text) == "true"
		case "property":
			c.addProperty(child)
		case "description", "source", "tag", "hidden":
		default:
			c.Warn(child.Position, "<"+child.Name+">", "has no effect: a <property> holds <name>, <value>, <final> and <description>")
		}
	}
	if p.Key == "" {
		if p.Value != "" {
			c.Warn(e.Position, "<property>", "has no effect without a <name>")
		}
		return
	}
	if successor, ok := renamed[p.Key]; ok {
		c.Warn(p.Position, p.Key, "is deprecated, and read as %s", successor)
		p.Key = successor
	}
	if filepath.Base(p.File) == mapredSite && (strings.HasPrefix(p.Key, "yarn.scheduler.") || strings.HasPrefix(p.Key, "yarn.nodemanager.")) {
		c.Warn(p.Position, p.Key, "has no effect in %s: move it to yarn-site.xml", mapredSite)
		return
	}
	c.override(p)
}

func (c *Config) override(p Property) {
	c.mu.Lock()
	old, had := c.properties[p.Key]
	// An empty value leaves a key as it was, as in Hadoop.
	if p.Value != "" && !old.Final {
		c.properties[p.Key] = p
	}
	c.mu.Unlock()
	switch {
	case !had || p.Value == "" || Trim(old.Value) == Trim(p.Value):
	case old.Final:
		c.Warn(p.Position, p.Key, "has no effect, since it is final at %s:%d", old.File, old.Line)
	case old.File != "":
		c.Warn(old.Position, p.Key, "has no effect, since it is set again at %s:%d", p.File, p.Line)
	}
}

// WriteFile replaces the file at path with one that holds the properties. A
// reader sees the old file or the new one, never a part. If a property is a
// secret, only the owner may read it.
func WriteFile(path string, properties []Property) error {
	var out bytes.Buffer
	out.WriteString(xml.Header + "<configuration>\n")
	mode := os.FileMode(0o644)
	for _, p := range properties {
		shown := p.Value
		if isSecret(p.Key) {
			mode, shown = 0o600, "(hidden)"
		}
		if text := p.Key + p.Value; !utf8.ValidString(text) || strings.ContainsFunc(text, outsideXML) {
			return fmt.Errorf("cannot write %s: %s = %q holds a character that XML cannot", path, Printable(p.Key), shown)
		}
		fmt.Fprintf(&out, "  <property>\n    <name>%s</name>\n    <value>%s</value>\n", escape(p.Key), escape(p.Value))
		if p.Final {
			out.WriteString("    <final>true</final>\n")
		}
		out.WriteString("  </property>\n")
	}
	out.WriteString("</configuration>\n")

	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = out.WriteTo(temp)
	if err = errors.Join(err, temp.Chmod(mode), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}

func isSecret(key string) bool {
	for _, ending := range []string{"secret", "password", "secret.key", "session.token", "encryption.key"} {
		if strings.HasSuffix(key, ending) {
			return true
		}
	}
	return false
}

func outsideXML(r rune) bool {
	return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xfffe || r == 0xffff
}

func escape(text string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(text)) // a Builder never fails
	return b.String()
}
