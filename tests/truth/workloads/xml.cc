// Reads, changes, queries and prints one file with both XML libraries.
#include <cstdio>
#include <iostream>

#include "pugixml.hpp"
#include "tinyxml2.h"

static void use_tinyxml2(const char *path, tinyxml2::Whitespace whitespace)
{
    tinyxml2::XMLDocument document(true, whitespace), copy;
    document.LoadFile(path);
    for (auto *item = document.RootElement()->FirstChildElement("item"); item;
         item = item->NextSiblingElement()) {
        item->SetAttribute("total", item->DoubleAttribute("price") *
                                        item->FirstChildElement("stock")->IntText());
        item->InsertNewChildElement("seen")->SetText(true);
        item->DeleteChild(item->FirstChildElement("note") ?: item->InsertNewChildElement("note"));
    }

    document.DeepCopy(&copy);
    copy.Print();
    copy.Parse("<a><b></a>");
    std::puts(copy.ErrorStr());
}

static void use_pugixml(const char *path, unsigned options)
{
    pugi::xml_document document;
    document.load_file(path, options);
    for (pugi::xml_node item : document.child("catalog").children("item")) {
        item.append_attribute("total") = item.attribute("price").as_double() * 2;
        item.prepend_copy(item.child("name")).text() = item.child("stock").text().as_int();
    }

    for (const char *query :
         {"sum(//item[stock > 0 and @id != 3]/@price) div 2", "count(//name | //stock/..)",
          "concat(normalize-space(//item[last()]/name[2]), substring('abcdef', 2, 3))",
          "translate(name(//empty/preceding-sibling::*[1]), 'st', 'ST')",
          "not(contains(//@owner, 'R')) or round(-2.5) <= string-length(//note)"})
        std::cout << pugi::xpath_query(query).evaluate_string(document) << '\n';
    document.child("catalog").remove_child("item");
    document.save(std::cout);
    std::cout << document.load_string("<a><b></a>").description() << '\n';
}

int main(int, char **argv)
{
    use_tinyxml2(argv[1], tinyxml2::PRESERVE_WHITESPACE);
    use_tinyxml2(argv[1], tinyxml2::COLLAPSE_WHITESPACE);
    use_pugixml(argv[1], pugi::parse_default);
    use_pugixml(argv[1], pugi::parse_full | pugi::parse_trim_pcdata);
}
