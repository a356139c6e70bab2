package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

const (
	rpcAddressKey  = "dfs.namenode.rpc-address"
	defaultRPCPort = "8020"
)

type hdfsSettings struct {
	replication  int
	blockBytes   int64
	umask        fs.FileMode
	useHostnames bool

	connectTimeout, nameNodeTimeout, dataNodeTimeout time.Duration

	// How a call is repeated while no NameNode is active.
	failovers          int
	minPause, maxPause time.Duration
}

func readHDFSSettings(r *conf.Reader) hdfsSettings {
	const blockKey, checksumBytes = "dfs.blocksize", 512
	s := hdfsSettings{
		replication:     int(r.Int("dfs.replication", 3, 1, 512)),
		blockBytes:      r.Bytes(blockKey, r.Bytes("dfs.block.size", 128<<20)),
		umask:           readUmask(r),
		useHostnames:    r.Bool("dfs.client.use.datanode.hostname", false),
		connectTimeout:  readTimeout(r, "ipc.client.connect.timeout", 20*time.Second),
		nameNodeTimeout: readTimeout(r, "ipc.client.rpc-timeout.ms", 2*time.Minute),
		dataNodeTimeout: readTimeout(r, "dfs.client.socket-timeout", time.Minute),
		failovers:       int(r.Int("dfs.client.failover.max.attempts", 15, 0, 1<<20)),
		minPause:        r.Interval("dfs.client.failover.sleep.base.millis", 500*time.Millisecond),
		maxPause:        r.Interval("dfs.client.failover.sleep.max.millis", 15*time.Second),
	}
	if s.blockBytes%checksumBytes != 0 {
		r.Fail(blockKey, "HDFS needs a multiple of %d bytes", checksumBytes)
	}
	return s
}

// readUmask takes either of Hadoop's forms: 027, or u=rwx,g=rx,o=.
func readUmask(r *conf.Reader) fs.FileMode {
	const key = "fs.permissions.umask-mode"
	text := r.String(key, "022")
	if octal, err := strconv.ParseUint(text, 8, 9); err == nil {
		return fs.FileMode(octal)
	}
	bits := func(letters string, meaning map[rune]fs.FileMode) (mode fs.FileMode) {
		for _, letter := range letters {
			mode |= meaning[letter]
		}
		return mode
	}
	umask := fs.ModePerm
	for clause := range strings.SplitSeq(text, ",") {
		who, may, ok := strings.Cut(strings.TrimSpace(clause), "=")
		if !ok || strings.Trim(who, "ugoa") != "" || strings.Trim(may, "rwx-") != "" {
			r.Fail(key, "write it in octal, as in 022, or as in u=rwx,g=rx,o=")
		}
		umask &^= bits(who, map[rune]fs.FileMode{'u': 0o700, 'g': 0o070, 'o': 0o007, 'a': 0o777}) &
			bits(may, map[rune]fs.FileMode{'r': 0o444, 'w': 0o222, 'x': 0o111})
	}
	return umask
}

// nameNode is where one NameNode listens.
type nameNode struct {
	rpc string // host:port
	web string // a URL, or "" if the configuration does not tell
}

// findNameNodes returns those that serve an authority: a nameservice, or a host
// with or without its port.
func findNameNodes(r *conf.Reader, authority string) ([]nameNode, error) {
	if authority == "" {
		return nil, errors.New("it names no NameNode: write hdfs://HOST:PORT/PATH, or set fs.defaultFS in core-site.xml")
	}
	services := r.Strings("dfs.nameservices")
	if slices.Contains(services, authority) || r.Has("dfs.ha.namenodes."+authority) {
		var nodes []nameNode
		for _, suffix := range keySuffixes(r, authority) {
			address := r.String(rpcAddressKey+suffix, "")
			if address == "" {
				return nil, fmt.Errorf("the nameservice %s lacks a NameNode's address: set %s in hdfs-site.xml", authority, rpcAddressKey+suffix)
			}
			nodes = append(nodes, describeNameNode(r, address, suffix))
		}
		return nodes, nil
	}

	// A NameNode that is named by its address may still have keys of its own.
	address := withPort(authority, defaultRPCPort)
	for _, service := range services {
		for _, suffix := range keySuffixes(r, service) {
			if withPort(r.String(rpcAddressKey+suffix, ""), defaultRPCPort) == address {
				return []nameNode{describeNameNode(r, address, suffix)}, nil
			}
		}
	}
	return []nameNode{describeNameNode(r, address, "")}, nil
}

// keySuffixes returns what ends the keys of each of a nameservice's NameNodes.
func keySuffixes(r *conf.Reader, service string) []string {
	var suffixes []string
	for _, name := range r.Strings("dfs.ha.namenodes." + service) {
		suffixes = append(suffixes, "."+service+"."+name)
	}
	if suffixes == nil {
		return []string{"." + service}
	}
	return suffixes
}

func describeNameNode(r *conf.Reader, rpc, keySuffix string) nameNode {
	scheme, defaultPort := "http", "9870"
	if strings.EqualFold(r.String("dfs.http.policy", ""), "HTTPS_ONLY") {
		scheme, defaultPort = "https", "9871"
	}
	node := nameNode{rpc: withPort(rpc, defaultRPCPort)}
	key := "dfs.namenode." + scheme + "-address"
	web := withPort(r.String(key+keySuffix, r.String(key, "0.0.0.0")), defaultPort)
	// The web server is on the NameNode's own host, whatever it binds to. Another
	// host here is that of another cluster, or another name for this one.
	host, _, hostErr := net.SplitHostPort(node.rpc)
	if _, port, err := net.SplitHostPort(web); err == nil && hostErr == nil && port != "0" {
		node.web = scheme + "://" + net.JoinHostPort(host, port)
	}
	return node
}

func withPort(address, port string) string {
	address = strings.TrimPrefix(address, "hdfs://")
	if _, _, err := net.SplitHostPort(address); err == nil {
		return address
	}
	return net.JoinHostPort(strings.Trim(address, "[]"), port)
}
