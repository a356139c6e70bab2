// Package remote is a client's end of a cluster: it finds the manager, calls it
// through restarts, and speaks in the values of package protocol. The public
// packages and the commands are built on it.
package remote

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
)

// A manager that has never answered is more likely down or misnamed than
// restarting, and whoever typed the command should hear of it.
const (
	firstContactPatience = time.Second
	firstContactTimeout  = 10 * time.Second
)

// Options says which cluster to open, and how to wait for it.
type Options struct {
	ConfDir string       // empty to find one
	Config  *conf.Config // in place of ConfDir
	// Patient waits for a manager that has never answered as for any other.
	Patient bool
	// AsApp calls with the token that the manager gave this process's application, which only reads.
	AsApp bool
	// OnOutage, if set, is told when a manager that had answered stops, and
	// again with nil when it is back.
	OnOutage func(error)
}

func (o Options) load() (*conf.Config, error) {
	if o.Config != nil {
		return o.Config, nil
	}
	dir, err := FindConfDir(o.ConfDir)
	if err != nil {
		return nil, err
	}
	return conf.Load(dir)
}

// Cluster is the connections to one cluster. It is safe for concurrent use.
type Cluster struct {
	Managers  conf.ManagerList
	Retry     conf.Retry // for the manager
	NodeRetry conf.Retry

	options       Options
	user          string
	proxied       string // whom the user acts for, if anyone
	credentials   access.Credentials
	history       string // the history server's address
	client, admin *ipc.Client
	reached       atomic.Bool
	down          atomic.Bool
	codec         atomic.Pointer[wire.Codec]

	mu     sync.Mutex
	nodes  map[id.Node]*ipc.Client
	closed bool
}

// Open reads a cluster's configuration. Connections are made when needed.
func Open(options Options) (*Cluster, error) {
	config, err := options.load()
	if err != nil {
		return nil, err
	}
	options.ConfDir = config.Dir()
	r := config.Reader()
	c := &Cluster{
		Managers: conf.Managers(r), Retry: conf.RetryPolicy(r), NodeRetry: NodeRetryPolicy(r),
		options: options, user: UserName(), proxied: os.Getenv("HADOOP_PROXY_USER"), history: conf.Dialable(conf.HistoryAddress(r)), nodes: map[id.Node]*ipc.Client{},
	}
	protection := access.ReadSettings(r)
	if err := r.Err(); err != nil {
		return nil, err
	}
	if c.credentials, err = access.LoadCredentials(protection, options.AsApp); err != nil {
		return nil, err
	}
	if c.Managers.Replicated() {
		c.Retry.Interval = min(c.Retry.Interval, time.Second) // each try is a long search already
	}
	c.client, c.admin = c.DialManagers(c.Managers.Clients(), nil), c.DialManagers(c.Managers.Admins(), nil)
	c.reached.Store(options.Patient)
	return c, nil
}

// NodeRetryPolicy returns the policy for calls to a node.
func NodeRetryPolicy(r *conf.Reader) conf.Retry {
	retry := conf.Retry{
		Interval: r.Interval("yarn.client.nodemanager-connect.retry-interval-ms", 10*time.Second),
		MaxWait:  r.Millis("yarn.client.nodemanager-connect.max-wait-ms", 3*time.Minute),
	}
	if retry.MaxWait < 0 {
		retry.MaxWait = Forever
	}
	return retry
}

// Forever is a policy's MaxWait when it has none.
const Forever time.Duration = 1<<63 - 1

// UserName returns whom the client claims to be, as Hadoop's clients choose it.
func UserName() string {
	if name := os.Getenv("HADOOP_USER_NAME"); name != "" {
		return name
	}
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return cmp.Or(os.Getenv("USER"), strconv.Itoa(os.Getuid()))
}

// Dial returns a connection that the caller must close.
func (c *Cluster) Dial(address string, token *yarnpb.Token) *ipc.Client {
	return c.DialManagers([]string{conf.Dialable(address)}, token)
}

// DialManagers is [DialManagers] under a token, or if that is nil, as the cluster's user.
func (c *Cluster) DialManagers(addresses []string, token *yarnpb.Token) *ipc.Client {
	options := ipc.ClientOptions{User: c.user, Token: cmp.Or(token, c.credentials.Token), Secure: c.credentials.Secure}
	if token == nil && c.proxied != "" {
		options.User, options.RealUser = c.proxied, c.user
	}
	return DialManagers(addresses, options)
}

// Close ends every connection, and the calls on them.
func (c *Cluster) Close() {
	c.client.Close()
	c.admin.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	for _, node := range c.nodes {
		node.Close()
	}
}

// Node returns the shared connection to a node.
func (c *Cluster) Node(node id.Node) *ipc.Client {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.nodes[node] == nil {
		if c.nodes[node] = c.Dial(node.Address(), nil); c.closed {
			c.nodes[node].Close()
		}
	}
	return c.nodes[node]
}

// Codec returns the codec for the cluster's resource types.
func (c *Cluster) Codec(ctx context.Context) (wire.Codec, error) {
	if codec := c.codec.Load(); codec != nil {
		return *codec, nil
	}
	resp, err := Call(ctx, c, rpc.GetResourceTypeInfo, &yarnpb.GetAllResourceTypeInfoRequest{})
	if err != nil {
		return wire.Codec{}, err
	}
	var codec wire.Codec
	if codec.Types, err = wire.DecodeTypes(resp.GetResourceTypeInfo()); err == nil {
		c.codec.Store(&codec)
	}
	return codec, err
}

// Call repeats a call to the manager's client or admin port until it is
// answered or the retry policy gives up. The call must be safe to repeat.
func Call[Req, Resp any](ctx context.Context, c *Cluster, method ipc.Method[Req, Resp], req *Req) (*Resp, error) {
	port, backoff, timeout := c.client, Backoff{Policy: c.Retry}, CallTimeout
	if rpc.ForAdmins(method.Protocol) || method.Protocol == rpc.ListMembers.Protocol {
		port = c.admin
	}
	reached := c.reached.Load()
	if !reached {
		backoff.Policy.MaxWait, timeout = min(c.Retry.MaxWait, firstContactPatience), firstContactTimeout
		backoff.began = time.Now()
	}
	for {
		try, cancel := context.WithTimeout(ctx, timeout)
		resp, err := method.Call(try, port, req)
		cancel()
		if Answered(err) {
			c.reached.Store(true)
			c.noteOutage(nil)
			return resp, err
		}
		if reached && ctx.Err() == nil {
			c.noteOutage(err)
		}
		if !backoff.Wait(ctx) {
			return nil, cmp.Or(ctx.Err(), fmt.Errorf("the ResourceManager named in %s does not answer: %w", cmp.Or(c.options.ConfDir, "the options"), err))
		}
	}
}

func (c *Cluster) noteOutage(err error) {
	if down := err != nil; c.down.Swap(down) != down && c.options.OnOutage != nil {
		c.options.OnOutage(err)
	}
}
