package localize

import (
	"context"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/account"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// A PUBLIC file is read by somebody who owns nothing and is in no group, so it
// can only be one that everybody may read. The user nobody would not do, since
// containers may run as that.
const anybodyName = "bobbin-anybody"

var anybody = &account.Account{UID: 65529, GID: 65529}

// key says which requests one entry serves. Whose rights fetched it is a part of that.
type key struct {
	Scope          protocol.Visibility `json:"scope"`
	User           string              `json:"user"`
	UID            uint32              `json:"uid,omitempty"`
	App            string              `json:"app,omitempty"`
	Source         string              `json:"source"`
	ModifiedMillis int64               `json:"modified"`
	Version        string              `json:"version,omitempty"`
	Kind           protocol.FileKind   `json:"kind"`
	Pattern        string              `json:"pattern,omitempty"`
}

func (k key) shared() bool { return k.Scope != protocol.Application }

func keyOf(o Order, scope protocol.Visibility) key {
	k := key{Scope: scope, User: o.User, Source: o.Source.String(), ModifiedMillis: o.Modified.UnixMilli(), Version: o.Version, Kind: o.Kind, Pattern: o.Pattern}
	if o.Account != nil {
		k.UID = o.Account.UID
	}
	if scope == protocol.Application {
		k.App = o.App.String()
	}
	return k
}

// forAnybody leaves local files to the daemon's own rights where containers have those too.
func (o Order) forAnybody() Order {
	if o.User = anybodyName; o.Account != nil {
		o.Account = anybody
	}
	return o
}

// resolve returns the key for an order. An application's first request for a
// shared file looks at the source with its own user's rights, so that it gets
// neither a file that it could not reach, nor one that once had the same name and time.
func (c *Cache) resolve(ctx context.Context, a *app, o Order) (k key, err error) {
	if o.Visibility != protocol.Public && o.Visibility != protocol.Private || stagedFor(o.App, o.Source.Path) {
		return keyOf(o, protocol.Application), nil
	}
	c.mu.Lock()
	k, known := a.keys[keyOf(o, o.Visibility)]
	c.mu.Unlock()
	if known {
		return k, nil
	}
	switch o.Version, err = c.config.Source.Version(ctx, o); {
	case err != nil:
		return k, err
	case o.Version == "":
		k = keyOf(o, protocol.Application)
	case o.Visibility == protocol.Public:
		k = keyOf(o.forAnybody(), protocol.Public)
	default:
		k = keyOf(o, protocol.Private)
	}
	c.remember(a, o, k)
	return k, nil
}

func (c *Cache) remember(a *app, o Order, k key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	o.Version = ""
	a.keys[keyOf(o, o.Visibility)] = k
}

// stagedFor reports whether a path leads through a folder that is named after the
// application, as the staging folders of Spark, Flink, Tez and MapReduce are.
// They call such files PRIVATE, but no other application will ever ask for them.
func stagedFor(app id.App, path string) bool {
	number := strings.TrimPrefix(app.String(), "application")
	return strings.Contains(path, "/application"+number+"/") || strings.Contains(path, "/job"+number+"/")
}
