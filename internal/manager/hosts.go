package manager

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/manager/hostfile"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const (
	includeKey = "yarn.resourcemanager.nodes.include-path"
	excludeKey = "yarn.resourcemanager.nodes.exclude-path"
)

// hostFiles are the settings on which nodes may join.
type hostFiles struct {
	include, exclude string
	timeout          time.Duration // for a drain that names none; negative for ever
}

func readHostFiles(r *conf.Reader) hostFiles {
	path := func(key string) string {
		if path := r.Path(key, ""); path == "" || filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(r.Dir(), r.Path(key, ""))
	}
	return hostFiles{
		include: path(includeKey), exclude: path(excludeKey),
		timeout: r.Seconds("yarn.resourcemanager.nodemanager-graceful-decommission-timeout-secs", time.Hour),
	}
}

// hostFilesNow reads the settings from the configuration as it now is.
func (m *Manager) hostFilesNow() (hostFiles, error) {
	config, err := m.settings.Reload()
	if err != nil {
		return hostFiles{}, err
	}
	r := config.Reader()
	files := readHostFiles(r)
	return files, r.Err()
}

func readList(key, path string) (hostfile.List, error) {
	if path == "" {
		return nil, nil
	}
	list, err := hostfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	return list, nil
}

func hostsOf(include, exclude hostfile.List) core.Hosts {
	hosts := core.Hosts{Include: map[string]bool{}, Exclude: exclude}
	for name := range include {
		hosts.Include[name] = true
	}
	return hosts
}

// applyHostFiles puts the files in force at start. A list that cannot be read
// stays as it was stored, and a node that is newly barred may finish its work:
// nobody has asked for it to be killed.
func (m *Manager) applyHostFiles() error {
	stored, err := ask(m, (*core.Core).Roster)
	if err != nil {
		return err
	}
	files := readHostFiles(m.settings.config.Reader())
	include, includeErr := readList(includeKey, files.include)
	exclude, excludeErr := readList(excludeKey, files.exclude)
	hosts := hostsOf(include, exclude)
	if includeErr != nil {
		if hosts.Include = stored.Hosts.Include; len(hosts.Include) == 0 && !errors.Is(includeErr, fs.ErrNotExist) {
			return includeErr
		}
	}
	if excludeErr != nil {
		hosts.Exclude = stored.Hosts.Exclude
	}
	if err := errors.Join(includeErr, excludeErr); err != nil {
		m.log.Error("a list of hosts cannot be read, so the last good one stays in force; mend it and run rmadmin -refreshNodes",
			"included", len(hosts.Include), "excluded", len(hosts.Exclude), "error", err)
	}
	if len(hosts.Include)+len(hosts.Exclude)+len(stored.Hosts.Include)+len(stored.Hosts.Exclude) == 0 {
		return nil
	}
	refresh, err := m.prepareRefresh(m.ctx, hosts)
	if err != nil {
		return err
	}
	refresh.Graceful, refresh.Timeout, refresh.KeepTerms = true, files.timeout, true
	return m.do(func(c *core.Core) error { c.RefreshNodes(refresh); return nil })
}

// prepareRefresh looks up the known nodes' addresses, if the lists need them.
func (m *Manager) prepareRefresh(ctx context.Context, hosts core.Hosts) (core.Refresh, error) {
	refresh := core.Refresh{Hosts: hosts, Addresses: map[string][]string{}}
	if !namesAddresses(hosts) {
		return refresh, nil
	}
	nodes, err := ask(m, func(c *core.Core) []protocol.NodeReport { return c.Nodes() })
	var (
		mu      sync.Mutex
		lookups errgroup.Group
	)
	lookups.SetLimit(32)
	for _, n := range slices.CompactFunc(nodes, func(a, b protocol.NodeReport) bool { return a.ID.Host == b.ID.Host }) {
		lookups.Go(func() error {
			addresses := lookUp(ctx, n.ID.Host)
			mu.Lock()
			defer mu.Unlock()
			refresh.Addresses[n.ID.Host] = addresses
			return ctx.Err()
		})
	}
	return refresh, errors.Join(err, lookups.Wait())
}

// addressesOf returns the address from which a node calls, and those of its name if the lists need them.
func (m *Manager) addressesOf(ctx context.Context, host string, from net.IP) []string {
	addresses := []string{from.String()}
	if roster, err := ask(m, (*core.Core).Roster); err == nil && namesAddresses(roster.Hosts) {
		addresses = append(addresses, lookUp(ctx, host)...)
	}
	return addresses
}

func namesAddresses(hosts core.Hosts) bool {
	for _, names := range []func(func(string) bool){maps.Keys(hosts.Include), maps.Keys(hosts.Exclude)} {
		for name := range names {
			if net.ParseIP(name) != nil {
				return true
			}
		}
	}
	return false
}

// lookUp returns nothing for a name that cannot be found, which then matches only as a name.
func lookUp(ctx context.Context, host string) []string {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	addresses, _ := net.DefaultResolver.LookupHost(ctx, host)
	return addresses
}
