package queueconf

import (
	"cmp"
	"errors"
	"math"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

const maxQueues = 20_000

// parser turns keys and an allocation file into a configuration. It reads
// forms; whether the values make sense together is for the scheduler's validator.
type parser struct {
	*conf.Reader
	keys        *conf.Config
	allocations *conf.Element // the Fair scheduler's file, if there is one

	config scheduler.Config
	names  []string                 // every key that is set, in order
	queues map[string]conf.Position // where each queue is declared, by path
	places map[string]conf.Position // of the allocation file's settings, as the validator names them
	faults []error                  // in the allocation file
}

func newParser(properties []conf.Property) *parser {
	keys := conf.New()
	for _, property := range properties {
		keys.Put(property)
	}
	return &parser{Reader: keys.Reader(), keys: keys, queues: map[string]conf.Position{}, places: map[string]conf.Position{}}
}

func (p *parser) parse() (scheduler.Config, error) {
	for _, property := range p.keys.All() {
		p.names = append(p.names, property.Key)
	}
	p.readCluster()
	switch p.config.Policy {
	case scheduler.Capacity:
		p.readCapacity()
	case scheduler.Fair:
		p.readFair()
	case scheduler.FIFO:
	}
	p.config.Root.MaxWait = cmp.Or(p.config.Root.MaxWait, p.Seconds("bobbin.scheduler.max-wait-seconds", 0))
	err := errors.Join(append(p.faults, p.Err())...)
	if err == nil {
		err = p.locate(p.config.Validate())
	}
	if err != nil {
		return scheduler.Config{}, err
	}
	p.warnOfOpenRoot()
	return p.config, nil
}

// locate puts a file and line before each of the validator's faults.
func (p *parser) locate(err error) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var located []error
		for _, fault := range joined.Unwrap() {
			located = append(located, p.locate(fault))
		}
		return errors.Join(located...)
	}
	fault, ok := errors.AsType[*scheduler.ConfigError](err)
	if !ok {
		return err
	}
	property, _ := p.keys.Lookup(fault.Key)
	return cmp.Or(property.Position, p.places[fault.Key], p.queues[fault.Queue]).Errorf("%w", fault)
}

// warnOfOpenRoot catches the commonest fault in ACLs: a queue admits whoever
// any queue above it does, and the root admits everyone unless told otherwise.
func (p *parser) warnOfOpenRoot() {
	var restricted func(q *scheduler.QueueConfig, path string) string
	restricted = func(q *scheduler.QueueConfig, path string) string {
		if q.Submit != nil && !q.Submit.Everyone {
			return path
		}
		for i := range q.Children {
			if found := restricted(&q.Children[i], path+"."+q.Children[i].Name); found != "" {
				return found
			}
		}
		return ""
	}
	root := &p.config.Root
	path := restricted(root, "root")
	if path == "" {
		return
	}
	subject, submit, administer := "aclSubmitApps of queue "+path, "aclSubmitApps", "aclAdministerApps"
	at := p.places[subject]
	if p.config.Policy == scheduler.Capacity {
		submit, administer = "acl_submit_applications", "acl_administer_queue"
		subject = capacityPrefix + path + "." + submit
		property, _ := p.keys.Lookup(subject)
		at = property.Position
	}
	open := func(acl *scheduler.ACL) bool { return acl == nil || acl.Everyone }
	if !p.config.ACLs {
		p.WarnAt(at, subject, "restricts nobody until yarn.acl.enable is true in yarn-site.xml")
	}
	if open(root.Submit) || open(root.Administer) {
		p.WarnAt(at, subject, "restricts nobody while the root queue is open to all: set the root's %s and %s to a single space, or to its administrators", submit, administer)
	}
}

func (p *parser) int(key string, def int) int {
	return int(p.Int(key, int64(def), math.MinInt32, math.MaxInt32))
}

func (p *parser) float(key string, def float64) float64 {
	return p.Float(key, def, -math.MaxFloat32, math.MaxFloat32)
}

func (p *parser) isSet(key string) bool { return p.String(key, "") != "" }

// optional returns nil for a key that is not set, and else what read makes of it.
func optional[T any](p *parser, key string, read func(key string, def T) T) *T {
	if !p.isSet(key) {
		return nil
	}
	var zero T
	return new(read(key, zero))
}

// className drops a Java class's package.
func className(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }
