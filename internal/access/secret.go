package access

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/mkdir"
)

// Secret makes its holder a member of a secured cluster. The key of the cluster's
// certificate authority follows from it, so each daemon makes its own
// certificates, and none has to be handed out or renewed.
type Secret [32]byte

// NewSecret returns a random secret.
func NewSecret() (s Secret) {
	rand.Read(s[:])
	return s
}

// String keeps a secret out of whatever it is printed into by mistake.
func (Secret) String() string { return "(hidden)" }

// ReadSecret reads the cluster's secret.
func (s Settings) ReadSecret() (secret Secret, err error) {
	text, err := os.ReadFile(s.secretFile)
	if err != nil {
		return secret, fmt.Errorf("the cluster's secret (%s) cannot be read: %w", secretKey, err)
	}
	if info, err := os.Stat(s.secretFile); err == nil && info.Mode()&0o007 != 0 {
		return secret, fmt.Errorf("%s is open to every account, and whoever reads it owns the cluster: run chmod 600 on it", s.secretFile)
	}
	decoded, err := hex.DecodeString(strings.Trim(string(text), "\ufeff \t\r\n"))
	if err != nil || len(decoded) != len(secret) {
		return secret, fmt.Errorf("%s is not a cluster's secret: copy it again from a machine of the cluster", s.secretFile)
	}
	return Secret(decoded), nil
}

// WriteSecret writes whichever is missing of the secret's file and the certificate's.
func (s Settings) WriteSecret(secret Secret) error {
	i, err := secret.issuer()
	if err != nil {
		return err
	}
	if s.HasCA() {
		roots, err := s.readCA()
		if err != nil {
			return err
		}
		if !i.isAmong(roots) {
			return fmt.Errorf("%s is another cluster's certificate: remove it, and run this again", s.caFile)
		}
	}
	if err := errors.Join(mkdir.Open(filepath.Dir(s.caFile)), mkdir.Private(filepath.Dir(s.secretFile))); err != nil {
		return err
	}
	return errors.Join(
		writeNew(s.secretFile, fmt.Appendf(nil, "%x\n", secret[:]), 0o600),
		writeNew(s.caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: i.cert.Raw}), 0o644),
	)
}

// HasCA reports whether the cluster's certificate is there.
func (s Settings) HasCA() bool {
	_, err := os.Stat(s.caFile)
	return err == nil
}

func writeNew(path string, content []byte, mode fs.FileMode) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = f.Write(content)
	if err = errors.Join(err, f.Chmod(mode), f.Sync(), f.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// withheld reports whether an error says only that the secret is not for this account or machine.
func withheld(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
}

// daemonName is in every daemon's certificate. Members are equals, so it is all
// that they and Bobbin's clients ask for, whatever address they dialled.
const daemonName = "daemon.bobbin.invalid"

// issuer is a cluster's certificate authority.
type issuer struct {
	key  *ecdsa.PrivateKey
	cert *x509.Certificate
}

func (s Secret) issuer() (issuer, error) {
	var key *ecdsa.PrivateKey
	for try := 0; key == nil; try++ { // one number in four billion is no key
		scalar, err := hkdf.Key(sha256.New, s[:], nil, "bobbin authority "+strconv.Itoa(try), 32)
		if err != nil {
			return issuer{}, err
		}
		key, _ = ecdsa.ParseRawPrivateKey(elliptic.P256(), scalar)
	}
	public, err := key.PublicKey.Bytes()
	if err != nil {
		return issuer{}, err
	}
	fingerprint := sha256.Sum256(public)
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: fmt.Sprintf("Bobbin cluster %x", fingerprint[:6])},
		NotBefore: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC), NotAfter: time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return issuer{}, err
	}
	cert, err := x509.ParseCertificate(der)
	return issuer{key, cert}, err
}

// isAmong goes by the key, since no two certificates that are made for it are alike.
func (i issuer) isAmong(roots *x509.CertPool) bool {
	cert, err := (&identity{issuer: i}).current()
	if err != nil {
		return false
	}
	leaf, err := x509.ParseCertificate(cert.Certificate[0])
	if err == nil {
		_, err = leaf.Verify(x509.VerifyOptions{Roots: roots})
	}
	return err == nil
}

// identity is a member's certificate, made again before it runs out.
type identity struct {
	issuer issuer
	hosts  []string // for browsers

	mu    sync.Mutex
	cert  *tls.Certificate
	stale time.Time
}

func (d *identity) current() (*tls.Certificate, error) {
	const life, clockSkew = 90 * 24 * time.Hour, 30 * 24 * time.Hour
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now().Round(0) // by the wall clock, which is what others judge it by
	if d.cert != nil && now.Before(d.stale) {
		return d.cert, nil
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Bobbin"}, DNSNames: []string{daemonName},
		NotBefore: now.Add(-clockSkew), NotAfter: now.Add(life),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, host := range d.hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	der, err := x509.CreateCertificate(rand.Reader, template, d.issuer.cert, key.Public(), d.issuer.key)
	if err != nil {
		return nil, fmt.Errorf("making a certificate for %q: %w", d.hosts, err)
	}
	d.cert, d.stale = &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, now.Add(life-clockSkew)
	return d.cert, nil
}

func (d *identity) roots() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(d.issuer.cert)
	return pool
}

// dialing returns how to call a daemon, as a member unless self is nil.
func dialing(roots *x509.CertPool, self *identity) *tls.Config {
	config := &tls.Config{MinVersion: tls.VersionTLS13, ServerName: daemonName, RootCAs: roots}
	if self != nil {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return self.current() }
	}
	return config
}

// serving returns how to answer calls. Only Bobbin is asked for a certificate, since
// a browser would ask its user; a browser gets the operator's own, if there is one.
func serving(self *identity, s Settings) (*tls.Config, error) {
	own := func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return self.current() }
	members := &tls.Config{
		MinVersion: tls.VersionTLS13, GetCertificate: own, SessionTicketsDisabled: true,
		ClientAuth: tls.VerifyClientCertIfGiven, ClientCAs: self.roots(),
	}
	others := &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: own}
	if s.webCertFile != "" {
		cert, err := tls.LoadX509KeyPair(s.webCertFile, s.webKeyFile)
		if err != nil {
			return nil, fmt.Errorf("%s and %s: %w", webCertKey, webKeyKey, err)
		}
		others.GetCertificate, others.Certificates = nil, []tls.Certificate{cert}
	}
	return &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		if hello.ServerName == daemonName {
			return members, nil
		}
		return others, nil
	}}, nil
}
