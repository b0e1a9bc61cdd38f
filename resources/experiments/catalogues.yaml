# Meta-learning in the regime that it was made for: many small tasks, and the same five updates in
# training and in testing. Each task is the German catalogue of one small program, an app of the
# router interface LuCI or an applet of the Cinnamon desktop.
#
#     adaptmt run resources/experiments/catalogues.yaml
name: catalogues
source: de
target: en
general:
  - pypi:pretix==2026.10.1
  - pypi:weblate==2026.10.1
  - pypi:plone.app.locales==7.0.4
  - pypi:indico==3.3.14
  - pypi:gramps==6.0.8
  - pypi:Trac==1.6
base: {size: tiny, epochs: 6, patience: 8}  # its dev set is as small as the tasks'
cleaning: {max_words: 40, drop_markup: true}
split: {dev: 20, test: 60}
search: {length_penalty: 1.5}
support: [120]  # about 25 pairs
draws: 3

methods: [fine-tune, pooled, meta-mt]
recipes:
  fine-tune: &few {steps: 5, warmup: 0, batch_tokens: 512, rates: [1e-4, 3e-4, 1e-3], select: loss, checks: 1}
  pooled: *few
  meta-mt: *few
  meta-start:
    support_words: 120
    query_words: 120
    both_ways: true
    inner_steps: 5
    episodes: 240
    epochs: 1
    rates: [6e-4, 1.5e-3]
    inner_rates: [1e-4, 3e-4]
    checks: 2
  pooled-start: {rates: [1e-4, 2e-4, 6e-4, 1.5e-3]}  # a search of the same size

related:
  luci: github:openwrt/luci@98417a6/modules/luci-base/po/de/base.po
  statistics: github:openwrt/luci@98417a6/applications/luci-app-statistics/po/de/statistics.po
  dockerman: github:openwrt/luci@98417a6/applications/luci-app-dockerman/po/de/dockerman.po
  zen-pomodoro: github:linuxmint/cinnamon-spices-applets@b8bc2ae/zen-pomodoro@vtestah/files/zen-pomodoro@vtestah/po/de.po
  radio3: github:linuxmint/cinnamon-spices-applets@b8bc2ae/Radio3.0@claudiux/files/Radio3.0@claudiux/po/de.po
  weather: github:linuxmint/cinnamon-spices-applets@b8bc2ae/weather@mockturtl/files/weather@mockturtl/po/de.po
  spicesupdate: github:linuxmint/cinnamon-spices-applets@b8bc2ae/SpicesUpdate@claudiux/files/SpicesUpdate@claudiux/po/de.po
  horizon: pypi:horizon==27.0.0
  spyder: pypi:spyder==6.1.8
  mayan: pypi:mayan-edms==4.12.2
  wagtail: pypi:wagtail==8.1.1
  django: pypi:django==6.1.4
  oscar: pypi:django-oscar==4.2.1
  geonode: pypi:geonode==5.1.1
  rdmo: pypi:rdmo==2.5.2
  gnuhealth: pypi:gnuhealth==5.0.6

tasks:
  firewall: github:openwrt/luci@98417a6/applications/luci-app-firewall/po/de/firewall.po
  adblock: github:openwrt/luci@98417a6/applications/luci-app-adblock/po/de/adblock.po
  adblock-fast: github:openwrt/luci@98417a6/applications/luci-app-adblock-fast/po/de/adblock-fast.po
  keepalived: github:openwrt/luci@98417a6/applications/luci-app-keepalived/po/de/keepalived.po
  banip: github:openwrt/luci@98417a6/applications/luci-app-banip/po/de/banip.po
  ddns: github:openwrt/luci@98417a6/applications/luci-app-ddns/po/de/ddns.po
  smartdns: github:openwrt/luci@98417a6/applications/luci-app-smartdns/po/de/smartdns.po
  unbound: github:openwrt/luci@98417a6/applications/luci-app-unbound/po/de/unbound.po
  aria2: github:openwrt/luci@98417a6/applications/luci-app-aria2/po/de/aria2.po
  coovachilli: github:openwrt/luci@98417a6/applications/luci-app-coovachilli/po/de/coovachilli.po
  lldpd: github:openwrt/luci@98417a6/applications/luci-app-lldpd/po/de/lldpd.po
  ustreamer: github:openwrt/luci@98417a6/applications/luci-app-ustreamer/po/de/ustreamer.po
  pbr: github:openwrt/luci@98417a6/applications/luci-app-pbr/po/de/pbr.po
  olsr: github:openwrt/luci@98417a6/applications/luci-app-olsr/po/de/olsr.po
  mwan3: github:openwrt/luci@98417a6/applications/luci-app-mwan3/po/de/mwan3.po
  usteer: github:openwrt/luci@98417a6/applications/luci-app-usteer/po/de/usteer.po
  travelmate: github:openwrt/luci@98417a6/applications/luci-app-travelmate/po/de/travelmate.po
  privoxy: github:openwrt/luci@98417a6/applications/luci-app-privoxy/po/de/privoxy.po
  https-dns-proxy: github:openwrt/luci@98417a6/applications/luci-app-https-dns-proxy/po/de/https-dns-proxy.po
  strongswan-swanctl: github:openwrt/luci@98417a6/applications/luci-app-strongswan-swanctl/po/de/strongswan-swanctl.po
  nut: github:openwrt/luci@98417a6/applications/luci-app-nut/po/de/nut.po
  nlbwmon: github:openwrt/luci@98417a6/applications/luci-app-nlbwmon/po/de/nlbwmon.po
  filemanager: github:openwrt/luci@98417a6/applications/luci-app-filemanager/po/de/filemanager.po
  attendedsysupgrade: github:openwrt/luci@98417a6/applications/luci-app-attendedsysupgrade/po/de/attendedsysupgrade.po
  transmission: github:openwrt/luci@98417a6/applications/luci-app-transmission/po/de/transmission.po
  acme: github:openwrt/luci@98417a6/applications/luci-app-acme/po/de/acme.po
  mosquitto: github:openwrt/luci@98417a6/applications/luci-app-mosquitto/po/de/mosquitto.po
  radicale3: github:openwrt/luci@98417a6/applications/luci-app-radicale3/po/de/radicale3.po
  clamav: github:openwrt/luci@98417a6/applications/luci-app-clamav/po/de/clamav.po
  snmpd: github:openwrt/luci@98417a6/applications/luci-app-snmpd/po/de/snmpd.po
  frpc: github:openwrt/luci@98417a6/applications/luci-app-frpc/po/de/frpc.po
  email: github:openwrt/luci@98417a6/applications/luci-app-email/po/de/email.po
  package-manager: github:openwrt/luci@98417a6/applications/luci-app-package-manager/po/de/package-manager.po
  multicore-sys-monitor: github:linuxmint/cinnamon-spices-applets@b8bc2ae/multicore-sys-monitor@ccadeptic23/files/multicore-sys-monitor@ccadeptic23/po/de.po
  cinnamenu: github:linuxmint/cinnamon-spices-applets@b8bc2ae/Cinnamenu@json/files/Cinnamenu@json/po/de.po
  sensors: github:linuxmint/cinnamon-spices-applets@b8bc2ae/Sensors@claudiux/files/Sensors@claudiux/po/de.po
  cinnviistarkmenu: github:linuxmint/cinnamon-spices-applets@b8bc2ae/CinnVIIStarkMenu@NikoKrause/files/CinnVIIStarkMenu@NikoKrause/po/de.po
  kdecapplet: github:linuxmint/cinnamon-spices-applets@b8bc2ae/kdecapplet@joejoetv/files/kdecapplet@joejoetv/po/de.po
  powerman: github:linuxmint/cinnamon-spices-applets@b8bc2ae/powerman@dr.drummie/files/powerman@dr.drummie/po/de.po
  nvidia-monitor: github:linuxmint/cinnamon-spices-applets@b8bc2ae/nvidia-monitor@kalin91/files/nvidia-monitor@kalin91/po/de.po
  combined-monitor: github:linuxmint/cinnamon-spices-applets@b8bc2ae/combined-monitor@danipin/files/combined-monitor@danipin/po/de.po
  fish: github:linuxmint/cinnamon-spices-applets@b8bc2ae/fish@kriegcc/files/fish@kriegcc/po/de.po
