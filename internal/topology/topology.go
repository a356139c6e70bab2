// Package topology says which rack a node is in, from Hadoop's topology script or table.
package topology

import (
	"context"
	"log/slog"
	"math"
	"net"
	"path"
	"path/filepath"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/id"
)

// DefaultRack holds every node whose rack is not known.
const DefaultRack = "/default-rack"

const (
	keyMapping    = "net.topology.node.switch.mapping.impl"
	keyScript     = "net.topology.script.file.name"
	keyScriptArgs = "net.topology.script.number.args"
	keyTable      = "net.topology.table.file.name"

	maxRackBytes = 255
)

// Resolver maps nodes to racks. The zero value knows only [DefaultRack]. It is
// safe for concurrent use.
type Resolver struct {
	// Log hears of a script's failures. Set it before the first use; nil is the default logger.
	Log *slog.Logger

	table  table
	script *script
}

// Load returns the resolver that the configuration asks for. As in Hadoop, a
// missing script or table is only a warning: racks affect speed, not results.
func Load(r *conf.Reader) *Resolver {
	scriptPath, tablePath := r.Path(keyScript, ""), r.Path(keyTable, "")
	maxArgs := int(r.Int(keyScriptArgs, 100, 1, math.MaxInt32))
	switch class := r.Class(keyMapping, "ScriptBasedMapping"); class {
	case "ScriptBasedMapping", "ScriptBasedMappingWithDependency":
		if tablePath != "" {
			r.Warn(keyTable, "has no effect unless %s is org.apache.hadoop.net.TableMapping", keyMapping)
		}
		if scriptPath != "" {
			return &Resolver{script: loadScript(r, scriptPath, maxArgs)}
		}
	case "TableMapping":
		if scriptPath != "" {
			r.Warn(keyScript, "has no effect, since %s chooses the table", keyMapping)
		}
		if tablePath != "" {
			return &Resolver{table: loadTable(r, beside(r, tablePath))}
		}
		r.Warn(keyMapping, "needs a file in %s: without one every node is in %s", keyTable, DefaultRack)
	default:
		r.Warn(keyMapping, "Bobbin cannot run the Java class %.80q, so every node is in %s: use org.apache.hadoop.net.ScriptBasedMapping or TableMapping", class, DefaultRack)
	}
	return new(Resolver)
}

// beside takes a relative path from the configuration's folder.
func beside(r *conf.Reader, file string) string {
	if !filepath.IsAbs(file) {
		file, _ = filepath.Abs(filepath.Join(r.Dir(), file)) // a failure leaves no path, which is then reported as missing
	}
	return file
}

// Rack returns a node's rack. It may wait for DNS and for the script, but not beyond ctx.
func (r *Resolver) Rack(ctx context.Context, node id.Node) string {
	switch {
	case r.script != nil:
		log := r.Log
		if log == nil {
			log = slog.Default()
		}
		return r.script.rack(ctx, node.Host, log)
	case len(r.table) > 0:
		return r.table.rack(ctx, node)
	}
	return DefaultRack
}

// addressOf returns a host's IP address, which is what Hadoop gives its script
// and looks up in its table, or else the host as it is.
func addressOf(ctx context.Context, host string) string {
	if net.ParseIP(host) != nil {
		return host
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	ips, _ := net.DefaultResolver.LookupIP(ctx, "ip", host) // Hadoop too falls back on the name
	for _, ip := range ips {
		if ip.To4() != nil {
			return ip.String()
		}
	}
	if len(ips) > 0 {
		return ips[0].String()
	}
	return host
}

// rackNamed returns a rack's name with one slash before it and none after.
func rackNamed(name string) (rack string, ok bool) {
	rack = path.Clean("/" + name)
	return rack, rack != "/" && len(rack) <= maxRackBytes && conf.Printable(rack) == rack
}
