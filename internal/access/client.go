package access

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
)

// TokenVariable names the file that holds a process's tokens.
const TokenVariable = "HADOOP_TOKEN_FILE_LOCATION"

// Credentials are what a client calls a cluster with.
type Credentials struct {
	Token *yarnpb.Token // the user's, if there is one
	tls   *tls.Config
}

// LoadCredentials finds the user's token. For want of one, whoever can read the
// secret of a secured cluster calls as a member.
func LoadCredentials(s Settings) (c Credentials, err error) {
	if path := os.Getenv(TokenVariable); path != "" {
		if c.Token, err = ReadToken(path); err != nil {
			return c, fmt.Errorf("%s: %w", TokenVariable, err)
		}
	}
	if !s.Secured {
		return c, nil
	}
	roots := x509.NewCertPool()
	if text, err := os.ReadFile(s.caFile); err != nil {
		return c, fmt.Errorf("the cluster's certificate (%s): %w: copy it from the manager's configuration folder", caKey, err)
	} else if !roots.AppendCertsFromPEM(bytes.TrimPrefix(text, []byte("\ufeff"))) {
		return c, fmt.Errorf("%s holds no certificate: copy it again from the manager's configuration folder", s.caFile)
	}
	var self *identity
	if c.Token == nil {
		secret, err := s.ReadSecret()
		if err == nil {
			self = &identity{}
			self.issuer, err = secret.issuer()
		}
		if err != nil && !withheld(err) {
			return c, err
		}
	}
	c.tls = dialing(roots, self)
	return c, nil
}

// ReadToken returns the user's token in a file of tokens, or nil if it has none.
func ReadToken(path string) (*yarnpb.Token, error) {
	blob, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	tokens, err := token.ParseCredentials(blob)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return tokens.Find(token.KindUser), nil
}

// Secure readies a socket for calls to a daemon.
func (c Credentials) Secure(ctx context.Context, socket net.Conn) (net.Conn, error) {
	if c.tls == nil {
		return socket, nil
	}
	return handshake(ctx, socket, c.tls)
}
