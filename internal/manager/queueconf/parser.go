package queueconf

import (
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

type parser struct {
	*conf.Reader
	keys        *conf.Config
	allocations *conf.Element
	config      scheduler.Config
}

func newParser(properties []conf.Property) *parser {
	keys := conf.New()
	for _, property := range properties {
		keys.Put(property)
	}
	return &parser{Reader: keys.Reader(), keys: keys}
}

func (p *parser) parse() (scheduler.Config, error) {
	p.readCluster()
	if err := p.Err(); err != nil {
		return scheduler.Config{}, err
	}
	return p.config, p.config.Validate()
}
