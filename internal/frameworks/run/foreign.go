package run

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/nodeweb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/logfetch"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

const (
	programName   = "bobbin"
	stagingFolder = ".bobbinStaging" // in the user's home
	// Hadoop's nodes kill for virtual memory, of which any Go program reserves over 1 GB.
	portableMasterMemoryMB = 1024
)

// Portable is what a job needs to run on Hadoop's nodes, which have no bobbin and
// take no files through the manager.
type Portable struct {
	Program client.File // this bobbin, for the master
	Staging string      // the folder of the job's files, if they had to be copied
	Manager bool        // the manager is Hadoop's too
}

func (s Spec) onHadoopsManager() bool { return s.Portable != nil && s.Portable.Manager }

// Foreign is a client's view of a cluster that has daemons of Hadoop's own.
type Foreign struct {
	cluster *remote.Cluster
	config  *conf.Config
	mounts  *storage.Mounts
	manager bool
	staging storage.Path

	// These only grow, since a manager that restarts forgets its nodes for a while.
	mu     sync.Mutex
	nodes  map[id.Node]nodeweb.Node
	native map[id.Node]bool // Bobbin's
}

// FindForeign returns nil if a job is to run on Bobbin's nodes alone.
func FindForeign(ctx context.Context, cluster *remote.Cluster, confDir string, console *Console) (*Foreign, error) {
	found, err := cluster.Foreign(ctx)
	switch {
	case err != nil:
		return nil, err
	case found.Manager && runtime.GOOS != "linux":
		return nil, errors.New("this cluster is Hadoop's, so its nodes need a copy of this bobbin: submit from Linux")
	case !found.Manager && (len(found.Nodes) == 0 || runtime.GOOS != "linux"):
		return nil, nil
	}
	f := &Foreign{cluster: cluster, manager: found.Manager, nodes: found.Nodes, native: map[id.Node]bool{}}
	if confDir, err = remote.FindConfDir(confDir); err != nil {
		return nil, err
	}
	if f.config, err = conf.Load(confDir); err != nil {
		return nil, err
	}
	if err := f.learnNodes(ctx); err != nil {
		return nil, err
	}
	f.mounts = storage.NewMounts(f.config, remote.UserName())
	// With nowhere to stage files, only the manager is sure to get them to another machine.
	if dir, err := f.mounts.Resolve(ctx, stagingFolder); err == nil && dir.URL().Scheme == "file" && len(f.native) > 0 {
		console.Sayf("fs.defaultFS is local, so the job keeps to Bobbin's nodes")
		f.Close()
		return nil, nil
	}
	return f, nil
}

// learnNodes asks the manager which nodes are whose.
func (f *Foreign) learnNodes(ctx context.Context) error {
	// These come first, or a node of Hadoop's that joined between the calls would pass for Bobbin's.
	running, _, err := f.cluster.Nodes(ctx, protocol.NodeRunning)
	if err != nil {
		return err
	}
	found, err := f.cluster.Foreign(ctx)
	if err != nil {
		return err
	}
	maps.Copy(f.nodes, found.Nodes)
	for _, node := range running {
		if _, foreign := f.nodes[node.ID]; !foreign && !f.manager {
			f.native[node.ID] = true
		}
	}
	return nil
}

// Close ends the connections to the file system.
func (f *Foreign) Close() { f.mounts.Close() }

// Prepare makes a job portable, and says what it will lack.
func (f *Foreign) Prepare(ctx context.Context, spec *Spec, console *Console) error {
	spec.Portable = &Portable{Manager: f.manager}
	dir, err := f.mounts.Resolve(ctx, path.Join(stagingFolder, strings.ToLower(rand.Text())))
	if err == nil && dir.URL().Scheme != "file" {
		f.staging, spec.Portable.Staging = dir, dir.String()
		if err = dir.FS.MkdirAll(ctx, dir.Path); err == nil {
			err = dir.Chmod(ctx, 0o700)
		}
	}
	if err != nil {
		return fmt.Errorf("for Hadoop's nodes, the job must be staged in your home folder on fs.defaultFS: %w", err)
	}
	self, err := os.Executable()
	if err == nil {
		spec.Portable.Program, err = client.LocalFile(self)
	}
	if err != nil {
		return err
	}
	spec.Portable.Program.Name = programName
	if spec.Portable.Program, err = f.Stage(ctx, spec.Portable.Program); err != nil {
		return fmt.Errorf("cannot ship %s: %w", self, err)
	}

	if f.staging.FS == nil {
		console.Sayf("the cluster has NodeManagers of Hadoop's and fs.defaultFS is local, so every node must see %s and the job's files at the same paths", self)
	}
	if f.manager && spec.Gang && spec.Tasks > 1 {
		console.Sayf("Hadoop's ResourceManager has no gangs: the job holds each container that it gets, and starts once it has all %d", spec.Tasks)
	}
	if f.manager && spec.MaxWait > 0 {
		console.Sayf("Hadoop's ResourceManager ignores --max-wait")
	}
	return nil
}

// Stage takes what [client.LocalFile] returned, and returns the file as nodes can fetch it.
func (f *Foreign) Stage(ctx context.Context, file client.File) (client.File, error) {
	source, err := url.Parse(file.URL)
	if err != nil || f.staging.FS == nil {
		return file, err
	}
	from, err := f.mounts.ResolveURL(ctx, *source)
	if err != nil {
		return file, err
	}
	to := f.staging.Join(strings.ToLower(rand.Text()), path.Base(from.Path)) // an archive's name says how to unpack it
	if err := storage.CopyAll(ctx, from, to); err != nil {
		return file, err
	}
	info, err := to.FS.Stat(ctx, to.Path)
	file.URL, file.SizeBytes, file.Modified = new(to.URL()).String(), info.SizeBytes, info.Modified
	return file, err
}

// Unstage removes the job's files, for a job whose master may not have.
func (f *Foreign) Unstage(ctx context.Context) error {
	if f.staging.FS == nil {
		return nil
	}
	return f.staging.FS.RemoveAll(ctx, f.staging.Path)
}

// unstage is the master's [Foreign.Unstage].
func (p *Portable) unstage(ctx context.Context) error {
	if p == nil || p.Staging == "" {
		return nil
	}
	config, err := conf.Load(remote.NamedConfDir(""))
	if err != nil {
		return err
	}
	mounts := storage.NewMounts(config, os.Getenv("USER"))
	defer mounts.Close()
	dir, err := mounts.Resolve(ctx, p.Staging)
	if err != nil {
		return err
	}
	return dir.FS.RemoveAll(ctx, dir.Path)
}

// master returns the container of a master that has registered. Hadoop's manager
// leaves that out of its reports, so a portable master gives its node as its address.
func (f *Foreign) master(ctx context.Context, report client.Report) (client.Container, error) {
	if f == nil || !f.manager || report.Port <= 0 {
		return report.Master, nil
	}
	app, err := id.ParseApp(string(report.ID))
	if err != nil {
		return client.Container{}, err
	}
	container, err := f.cluster.MasterContainer(ctx, id.Attempt{App: app, Seq: 1})
	return client.Container{ID: client.ContainerID(container.String()), Node: id.Node{Host: report.Host, Port: int32(report.Port)}.String()}, err
}

// codeLine follows the summary in the diagnostics of a portable job that has failed.
const codeLine = "`bobbin run` exits with %d.\n"

// resultIn returns what a portable job's master has told the manager, for when its journal cannot be read.
func resultIn(final client.Report, spec Spec) *Result {
	if final.Outcome == client.Succeeded {
		return &Result{Summary: tasks(spec.Tasks) + " succeeded"}
	}
	var r Result
	for line := range strings.Lines(final.Diagnostics) {
		if _, err := fmt.Sscanf(line, codeLine, &r.Code); err == nil {
			r.Summary = strings.TrimSpace(r.Summary)
			return &r
		}
		r.Summary += line
	}
	return nil
}

// ownNode returns the address of the node that this container runs on.
func ownNode() (host string, port int) {
	port, _ = strconv.Atoi(os.Getenv("NM_PORT"))
	return os.Getenv("NM_HOST"), port
}

// copyLogs is [client.Client.CopyLogs] for following on either kind of node.
func (f *Foreign) copyLogs(ctx context.Context, cluster *client.Client, job client.LogCopy) error {
	if f == nil {
		return cluster.CopyLogs(ctx, job)
	}
	container, containerErr := id.ParseContainer(string(job.Container.ID))
	node, nodeErr := id.ParseNode(job.Container.Node)
	web, foreign, err := f.web(ctx, node)
	switch err := cmp.Or(containerErr, nodeErr, err); {
	case err != nil:
		return err
	case !foreign:
		return cluster.CopyLogs(ctx, job)
	}
	return (&logfetch.ForeignCopy{Cluster: f.cluster, Config: f.config, Container: container, Node: node, Web: web, Files: job.Files, GiveUp: job.GiveUp}).Run(ctx)
}

// has reports whether a node is known to be Hadoop's.
func (f *Foreign) has(name string) bool {
	node, err := id.ParseNode(name)
	if f == nil || err != nil {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	_, known := f.nodes[node]
	return known
}

func (f *Foreign) web(ctx context.Context, node id.Node) (web nodeweb.Node, foreign bool, _ error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, known := f.nodes[node]; !known && !f.native[node] {
		if err := f.learnNodes(ctx); err != nil {
			return web, false, err
		}
	}
	web, foreign = f.nodes[node]
	return web, foreign, nil
}
