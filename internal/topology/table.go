package topology

import (
	"context"
	"strings"
	"unicode"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/id"
)

// table maps a host, an IP address or a host:port, in lower case, to its rack.
type table map[string]string

func loadTable(r *conf.Reader, path string) table {
	text, err := conf.ReadText(path)
	if err != nil {
		r.Warn(keyTable, "every node is in %s, since the table cannot be read: %v", DefaultRack, err)
		return nil
	}
	t, at := table{}, conf.Position{File: path}
	for line := range strings.Lines(text) {
		at.Line++
		line, _, _ = strings.Cut(line, "#")
		columns := strings.FieldsFunc(line, func(c rune) bool {
			return unicode.IsSpace(c) || unicode.Is(unicode.Cf, c) || strings.ContainsRune(`,;"`, c)
		})
		if len(columns) == 0 {
			continue
		}
		rack, ok := rackNamed(columns[len(columns)-1])
		if !ok || len(columns) != 2 || strings.HasPrefix(columns[0], "/") {
			r.WarnAt(at, conf.Trim(line), "has no effect: a line holds a host and then its rack, such as worker1 /rack1")
			continue
		}
		host := strings.ToLower(columns[0])
		if old, repeated := t[host]; repeated && old != rack {
			r.WarnAt(at, columns[0], "is listed again: its rack is %s, not %s", rack, old)
		}
		t[host] = rack
	}
	return t
}

func (t table) rack(ctx context.Context, node id.Node) string {
	if rack, ok := t.find(node); ok {
		return rack
	}
	if rack, ok := t.find(id.Node{Host: addressOf(ctx, node.Host), Port: node.Port}); ok {
		return rack
	}
	return DefaultRack
}

func (t table) find(node id.Node) (string, bool) {
	for _, name := range [...]string{node.Address(), node.Host} {
		if rack, ok := t[strings.ToLower(name)]; ok {
			return rack, true
		}
	}
	return "", false
}
