// Package hostfile reads Hadoop's include and exclude files.
package hostfile

import (
	"errors"
	"math"
	"net"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

const (
	maxHosts     = 250_000
	maxNameBytes = 1 << 10
)

// List maps each name, address or host:port in a file, in lower case, to its own
// timeout. That is nil if it has none, and negative if it may take for ever.
type List map[string]*time.Duration

// Read reads a file of names parted by spaces or lines, with comments after #, or
// one in XML. Unlike Hadoop it refuses what could name no host, since a list that
// is misread can shut down every node.
func Read(path string) (List, error) {
	text, err := conf.ReadText(path)
	if err != nil {
		return nil, err
	}
	list := List{}
	if strings.HasPrefix(conf.Trim(text), "<") {
		root, err := conf.ReadXML(path)
		if err != nil {
			return nil, err
		}
		if err := list.addElement(root); err != nil {
			return nil, err
		}
		return list, nil
	}
	at := conf.Position{File: path}
	for line := range strings.Lines(text) {
		at.Line++
		names, _, _ := strings.Cut(line, "#")
		if err := list.add(at, names, nil); err != nil {
			return nil, err
		}
	}
	return list, nil
}

// addElement takes each <host> at any depth.
func (l List) addElement(e *conf.Element) error {
	if e.Name == "name" || e.Name == "timeout" {
		return e.Errorf("<%s> is outside any host: write <host><name>worker1</name></host>", e.Name)
	}
	if e.Name != "host" {
		for _, child := range e.Children {
			if err := l.addElement(child); err != nil {
				return err
			}
		}
		return nil
	}
	var timeout *time.Duration
	if t := first(e, "timeout"); t != nil {
		seconds, err := strconv.ParseInt(conf.Trim(t.Text), 10, 32)
		if err != nil {
			return t.Errorf("the timeout %.40q is not a whole number of seconds up to %d, or -1 for none", conf.Trim(t.Text), math.MaxInt32)
		}
		timeout = new(time.Duration(seconds) * time.Second)
	}
	name := first(e, "name")
	if name == nil {
		return e.Errorf("the host has no name: write <host><name>worker1</name></host>")
	}
	return l.add(name.Position, name.Text, timeout)
}

func first(e *conf.Element, name string) *conf.Element {
	for _, child := range e.Children {
		if child.Name == name {
			return child
		}
	}
	return nil
}

func (l List) add(at conf.Position, names string, timeout *time.Duration) error {
	for name := range strings.FieldsFuncSeq(names, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		if name = conf.Trim(name); name == "" {
			continue
		}
		key, err := canonical(name)
		if err != nil {
			return at.Errorf("%.100q %w", name, err)
		}
		if l[key] = timeout; len(l) > maxHosts {
			return at.Errorf("the file names more than %d hosts, which is the limit", maxHosts)
		}
	}
	return nil
}

func canonical(name string) (string, error) {
	host, port, err := net.SplitHostPort(name)
	if err != nil {
		host, port = strings.Trim(name, "[]"), ""
	}
	if _, badPort := strconv.ParseUint(port, 10, 16); !conf.ValidHost(host) || len(host) > maxNameBytes || err == nil && badPort != nil {
		return "", errors.New("is not a host: write a name, an IP address or host:port")
	}
	if ip := net.ParseIP(host); ip != nil {
		host = ip.String()
	}
	if host = strings.ToLower(host); port == "" {
		return host, nil
	}
	return net.JoinHostPort(host, port), nil
}
