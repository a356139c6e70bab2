// Package conf reads and writes Hadoop's XML configuration.
//
// A [Config] holds properties and where each came from. A [Reader] gives them
// types and collects what is wrong with them. There is no registry of keys: a
// Config remembers which were asked for, and any other has no effect.
package conf

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Property is one key and its value.
type Property struct {
	Key   string
	Value string
	Final bool // later files cannot change it
	Position
}

// Warning is a fault in a file that does not keep it from loading.
type Warning struct {
	Position
	Key     string // or an element, in angle brackets
	Message string
}

func (w Warning) String() string {
	return fmt.Sprintf("%s%s: %s", w.prefix(), Printable(w.Key), w.Message)
}

// Config is a set of properties. It is safe for concurrent use.
type Config struct {
	dir string

	mu         sync.Mutex
	properties map[string]Property
	asked      map[string]string // the default that each key was asked with
	warnings   []Warning
	warned     map[Warning]bool
}

// New returns a configuration in which every key is unset.
func New() *Config {
	return &Config{properties: map[string]Property{}, asked: map[string]string{}, warned: map[Warning]bool{}}
}

// Load reads those of Hadoop's site files that dir holds.
func Load(dir string) (*Config, error) {
	if info, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("cannot read the configuration folder: %w", err)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is a file: name the folder that holds yarn-site.xml", dir)
	}
	c := New()
	c.dir = dir
	var errs []error
	for _, name := range []string{"core-site.xml", "hdfs-site.xml", "yarn-site.xml", "resource-types.xml", "node-resources.xml", mapredSite} {
		path := filepath.Join(dir, name)
		// A dangling link is a fault, not an absent file.
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, c.AddFile(path))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return c, nil
}

// Dir returns the folder that c was loaded from, or "".
func (c *Config) Dir() string { return c.dir }

// Set gives a key a value, even if a file made it final.
func (c *Config) Set(key, value string) { c.Put(Property{Key: key, Value: value}) }

// Put is Set for a property that remembers where it came from.
func (c *Config) Put(p Property) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.properties[p.Key] = p
}

// Clone returns an independent copy.
func (c *Config) Clone() *Config {
	c.mu.Lock()
	defer c.mu.Unlock()
	return &Config{
		dir: c.dir, properties: maps.Clone(c.properties), asked: maps.Clone(c.asked),
		warnings: slices.Clone(c.warnings), warned: maps.Clone(c.warned),
	}
}

// Lookup returns a property with its variables expanded, and its value
// untrimmed. It does not count as asking for the key.
func (c *Config) Lookup(key string) (Property, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p, ok := c.properties[key]
	p.Value, _ = c.expand(p.Value) // a Reader reports a cycle, if the key matters
	return p, ok
}

// All returns every property as [Config.Lookup] would, in key order.
func (c *Config) All() []Property {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := slices.SortedFunc(maps.Values(c.properties), func(a, b Property) int { return strings.Compare(a.Key, b.Key) })
	for i := range all {
		all[i].Value, _ = c.expand(all[i].Value)
	}
	return all
}

// Asked returns the keys that a Reader or a variable has asked for, each with its default.
func (c *Config) Asked() map[string]string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.asked)
}

// Warnings returns what the files and the Readers have warned of so far, each once.
func (c *Config) Warnings() []Warning {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.warnings)
}

// Warn records a warning about a place in a file.
func (c *Config) Warn(at Position, key, format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := Warning{Position: at, Key: key, Message: fmt.Sprintf(format, args...)}
	if !c.warned[w] {
		c.warned[w] = true
		c.warnings = append(c.warnings, w)
	}
}

// Printable quotes text from a file if it is long or could drive a terminal.
func Printable(text string) string {
	quoted := fmt.Sprintf("%.300q", text)
	if quoted[1:len(quoted)-1] == text {
		return text
	}
	return quoted
}
