<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-lensfind-review">
    <comment>lensfind review</comment>
    <icon name="lensfind"/>
    <glob pattern="*.lensfind"/>
    <!-- SQLite's application ID -->
    <magic priority="70"><match type="string" offset="68" value="LFRV"/></magic>
  </mime-type>
</mime-info>
