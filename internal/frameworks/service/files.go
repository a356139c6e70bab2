package service

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/spec"
	"github.com/bobbin-cluster/bobbin/internal/launch"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

// Files finds the files that Yarnfiles name.
type Files struct{ Mounts *storage.Mounts }

// Load reads a Yarnfile, and what it refers to. A relative path starts from its folder.
func (f *Files) Load(ctx context.Context, path string) (s spec.Service, warnings []string, err error) {
	const maxBytes = 1 << 20
	file, err := os.Open(path)
	if err != nil {
		return s, nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err == nil && len(data) > maxBytes {
		err = fmt.Errorf("a Yarnfile takes at most %d MiB", maxBytes>>20)
	}
	if err == nil {
		s, warnings, err = spec.Parse(data)
	}
	if err == nil {
		err = s.Resolve(func(source string, maxBytes int64) (spec.Download, []byte, error) {
			if !launch.IsURL(source) && !filepath.IsAbs(source) {
				absolute, err := filepath.Abs(filepath.Join(filepath.Dir(path), source))
				if err != nil {
					return spec.Download{}, nil, err
				}
				return f.fetch(ctx, "file://"+absolute, true, maxBytes)
			}
			return f.fetch(ctx, source, !launch.IsURL(source), maxBytes)
		})
	}
	if err != nil {
		return s, nil, fmt.Errorf("%s cannot be used:\n%w", path, err)
	}
	return s, warnings, nil
}

// fetch is a [spec.Fetch]. What was written as a path and lies on this machine is the
// client's own, which nodes may not see. A file:// URL says that they do.
func (f *Files) fetch(ctx context.Context, location string, asPath bool, maxBytes int64) (d spec.Download, content []byte, err error) {
	at, err := f.Mounts.Resolve(ctx, location)
	if err != nil {
		return d, nil, err
	}
	info, err := at.FS.Stat(ctx, at.Path)
	if err != nil {
		return d, nil, err
	}
	d = spec.Download{File: client.File{URL: new(at.URL()).String(), SizeBytes: info.SizeBytes, Modified: info.Modified.UTC()}, Source: at.String()}
	if asPath && at.URL().Scheme == "file" {
		d.Source = at.Path
	}
	if info.Dir || info.SizeBytes > maxBytes {
		return d, nil, nil
	}
	r, err := at.FS.Open(ctx, at.Path, 0)
	if err != nil {
		return d, nil, err
	}
	defer r.Close()
	content, err = io.ReadAll(io.LimitReader(r, maxBytes))
	return d, content, err
}

// ship looks up a service's downloads afresh, and returns those that have joined the shipment.
func (f *Files) ship(ctx context.Context, s *spec.Service, shipment *client.Shipment) (shipped []client.File, _ error) {
	for _, c := range s.Components {
		for i, d := range c.Downloads {
			own, location := !launch.IsURL(d.Source), d.Source
			if own {
				location = "file://" + location
			}
			found, _, err := f.fetch(ctx, location, own, -1)
			found.Name, found.Unpack = d.Name, d.Unpack
			if err == nil && own && shipment.Carries() {
				found.File, err = shipment.Add(found.File)
				shipped = append(shipped, found.File)
			}
			if err != nil {
				return nil, fmt.Errorf("component %s needs %s: %w", c.Name, d.Source, err)
			}
			c.Downloads[i] = found
		}
	}
	return shipped, nil
}

// matchShipped has a new version use the files that a running service was started with.
func (c Control) matchShipped(ctx context.Context, next *spec.Service, shipped []client.File) error {
	trial, err := c.Cluster.NewShipment(ctx)
	if err != nil || !trial.Carries() {
		return err
	}
	if _, err := c.Files.ship(ctx, next, trial); err != nil {
		return err
	}
	for _, component := range next.Components {
		for i, d := range component.Downloads {
			if at := slices.IndexFunc(shipped, func(f client.File) bool { return f.URL == d.URL }); at >= 0 {
				component.Downloads[i].Modified = shipped[at].Modified // the same content is no change
			} else if !launch.IsURL(d.Source) {
				return fmt.Errorf("%s is new, and files are uploaded only when a service starts: put it on HDFS, S3 or a shared disk and give its URL, or stop the service, upgrade it and start it", d.Source)
			}
		}
	}
	return nil
}
