package spec

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/launch"
)

const (
	maxComponents = 100
	maxPorts      = 16
	// maxProgramBytes is what can travel in a container's environment.
	maxProgramBytes = 256 << 10
)

// absent holds the references that stand for parts of Hadoop that Bobbin does without.
var absent = []string{"DOMAIN", "CLUSTER_ZK_QUORUM", "SERVICE_ZK_PATH", "SERVICE_HDFS_DIR", "CLUSTER_FS_URI", "CLUSTER_FS_HOST"}

// Check refuses a service whose parts do not fit together.
func (s *Service) Check() error {
	if len(s.Components) > maxComponents {
		return fmt.Errorf("it has %d components, but a service may have %d", len(s.Components), maxComponents)
	}
	var errs []error
	total := 0
	for i := range s.Components {
		c := &s.Components[i]
		if err := s.checkComponent(c); err != nil {
			errs = append(errs, fmt.Errorf("component %s: %w", c.Name, err))
		}
		total += c.Count
	}
	if total > MaxInstances {
		errs = append(errs, fmt.Errorf("it has %d instances, but a service may have %d", total, MaxInstances))
	}
	if len(errs) > 0 {
		return errors.Join(errs...)
	}
	_, err := s.startingOrder()
	return err
}

func (s *Service) checkComponent(c *Component) error {
	encoded, err := json.Marshal(c.Program)
	switch {
	case err != nil:
		return err
	case s.Component(c.Name) != c:
		return errors.New("two components have this name")
	case len(c.Ports) > maxPorts:
		return fmt.Errorf("it has more than %d ports", maxPorts)
	case len(encoded) > maxProgramBytes:
		return fmt.Errorf("its command, variables and small files take more than %d KiB: put the files in an ARCHIVE", maxProgramBytes>>10)
	}
	named := slices.Clone(c.Dependencies)
	for _, apart := range c.Apart {
		named = append(named, apart.Components...)
	}
	for _, name := range named {
		if _, err := s.Find(name); err != nil {
			return err
		}
	}
	references := slices.Concat(c.References(), References(c.Readiness.Port, c.Readiness.URL))
	for _, reference := range references {
		if _, set := c.Env[reference]; !set && slices.Contains(absent, reference) {
			return fmt.Errorf("not supported: ${%s}; write its value out, or refer to an instance as in ${%s-0_HOST}", reference, strings.ToUpper(c.Name))
		}
		if port, ok := strings.CutPrefix(reference, "THIS_PORT."); ok {
			if err := c.CheckPort(port); err != nil {
				return fmt.Errorf("${%s}: %w", reference, err)
			}
		}
	}
	for _, a := range s.Addresses(references) {
		if err := s.checkAddress(a); err != nil {
			return fmt.Errorf("${%s}: %w", a.Reference, err)
		}
	}
	return c.checkLaunch()
}

// checkLaunch tries the names of variables and files on what will start the container.
func (p Program) checkLaunch() error {
	var files []client.File
	for _, f := range p.Files {
		files = append(files, client.File{Name: f.Name, URL: "unresolved:"})
	}
	for _, d := range p.Downloads {
		files = append(files, client.File{Name: d.Name, URL: "unresolved:"})
	}
	_, err := launch.Build([]string{p.Command}, p.Env, files)
	return err
}

// Find is [Service.Component] for a name that a user wrote.
func (s *Service) Find(name string) (*Component, error) {
	if c := s.Component(name); c != nil {
		return c, nil
	}
	var names []string
	for _, c := range s.Components {
		names = append(names, c.Name)
	}
	return nil, fmt.Errorf("no component is named %q%s", name, suggest(name, names))
}

// CheckPort refuses a name that is not among the component's ports.
func (c *Component) CheckPort(name string) error {
	if !slices.Contains(c.Ports, name) {
		return fmt.Errorf(`the "ports" of %s do not list %q%s`, c.Name, name, suggest(name, c.Ports))
	}
	return nil
}

func (s *Service) checkAddress(a Address) error {
	target, err := s.Find(a.Component)
	switch {
	case err != nil:
		return err
	case a.Index >= target.Count:
		return fmt.Errorf("there would be no instance %s", InstanceName(a.Component, a.Index))
	case a.Port != "":
		return target.CheckPort(a.Port)
	}
	return nil
}

func (s *Service) order() error {
	if err := s.Check(); err != nil {
		return err
	}
	var err error
	s.Components, err = s.startingOrder()
	return err
}

// startingOrder sorts the components. One is placed once its dependencies have
// started, and starts once those whose addresses it uses are placed too.
func (s *Service) startingOrder() (order []Component, err error) {
	done := map[string]bool{}
	var start func(c *Component, path []string)
	start = func(c *Component, path []string) {
		if done[c.Name] || err != nil {
			return
		}
		if i := slices.Index(path, c.Name); i >= 0 {
			err = fmt.Errorf("these wait for each other, by their dependencies or the addresses that they use: %s", strings.Join(path[i:], ", "))
			return
		}
		placed := map[string]bool{c.Name: true}
		for _, a := range s.Addresses(c.References()) {
			placed[a.Component] = true
		}
		for _, name := range slices.Sorted(maps.Keys(placed)) {
			for _, dependency := range s.Component(name).Dependencies {
				start(s.Component(dependency), append(path, c.Name))
			}
		}
		done[c.Name], order = true, append(order, *c)
	}
	for i := range s.Components {
		start(&s.Components[i], nil)
	}
	return order, err
}
