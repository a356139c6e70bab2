package conf

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"
)

const loopback = "127.0.0.1"

// Paths returns a list of local paths, each cleaned and given once. An item may be a file: URI.
func (r *Reader) Paths(key string, def ...string) []string {
	var paths []string
	seen := map[string]bool{}
	for _, item := range r.Strings(key, def...) {
		path, err := localPath(item)
		if err != nil {
			r.Fail(key, "%w", err)
		} else if !seen[path] {
			seen[path] = true
			paths = append(paths, path)
		}
	}
	return paths
}

// Path returns one local path, or "" if the key and its default are blank.
func (r *Reader) Path(key, def string) string {
	text := r.String(key, def)
	if text == "" {
		return ""
	}
	path, err := localPath(text)
	if err != nil {
		r.Fail(key, "%w", err)
	}
	return path
}

func localPath(text string) (string, error) {
	if err := unbound(text); err != nil {
		return "", err
	}
	if !strings.HasPrefix(strings.ToLower(text), "file:") && !strings.Contains(text, "://") {
		return filepath.Clean(text), nil
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "file" || u.Path == "" || u.Host != "" && u.Host != "localhost" {
		return "", fmt.Errorf("%q is not on the local disk: write /path or file:///path", text)
	}
	return filepath.Clean(u.Path), nil
}

func unbound(text string) error {
	if start, end := nextVariable(text, 0); start >= 0 {
		return fmt.Errorf("%q has no value: set it, or write the value in its place", text[start:end])
	}
	return nil
}

// Address returns host:port. A value without a port takes the default's.
func (r *Reader) Address(key, def string) string {
	def = r.expand(def)
	return parsed(r, key, def, func(text string) (string, error) {
		if err := unbound(text); err != nil {
			return "", err
		}
		if _, rest, ok := strings.Cut(text, "://"); ok {
			text = strings.TrimSuffix(rest, "/")
		}
		host, port, err := net.SplitHostPort(text)
		if err != nil {
			host = strings.Trim(text, "[]")
			_, port, _ = net.SplitHostPort(def)
		}
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || !ValidHost(host) {
			return "", errors.New("is not an address: write host:port, such as 127.0.0.1:8032")
		}
		return net.JoinHostPort(host, port), nil
	})
}

// Host returns a host name or IP address.
func (r *Reader) Host(key, def string) string {
	return parsed(r, key, def, func(text string) (string, error) {
		if text = strings.Trim(text, "[]"); !ValidHost(text) {
			return "", errors.New("is not a host: write a name or an IP address, with no port")
		}
		return text, nil
	})
}

// ValidHost reports whether host is an IP address or could be a name.
func ValidHost(host string) bool {
	if net.ParseIP(host) != nil {
		return true
	}
	return host != "" && host[0] != '-' && !strings.ContainsFunc(host, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune(".-_", c)
	})
}

// Dialable returns where a client on the same machine reaches a server that
// listens at address: loopback, if it listens on every interface.
func Dialable(address string) string {
	host, port, err := net.SplitHostPort(address)
	if err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		return net.JoinHostPort(loopback, port)
	}
	return address
}

// CheckListen refuses to listen where other machines could connect, unless that is allowed.
func CheckListen(key, address string, allowed bool) error {
	if allowed {
		return nil
	}
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	ips := []net.IP{net.IPv4zero}
	if host != "" {
		if ips, err = net.LookupIP(host); err != nil {
			return fmt.Errorf("%s is %s, whose host cannot be found: %w", key, address, err)
		}
	}
	for _, ip := range ips {
		if !ip.IsLoopback() {
			return fmt.Errorf("%s is %s, which other machines can reach, and whoever reaches it can run commands here: "+
				"listen on %s, secure the cluster with `bobbin init`, or pass --insecure on a network that you trust", key, address, loopback)
		}
	}
	return nil
}
